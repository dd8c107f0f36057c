"""Generated images whose true classes are known, and the noise that spoils them."""

import numpy as np


def shapes(size=160):
    """A rectangle and a disc on a background."""
    y, x = np.mgrid[:size, :size] / size
    truth = np.zeros((size, size), int)
    truth[(abs(x - 0.3) < 0.2) & (abs(y - 0.35) < 0.22)] = 1
    truth[(x - 0.68) ** 2 + (y - 0.65) ** 2 < 0.22**2] = 2
    return truth


def stripes(size=150):
    return np.tile(np.arange(size) * 3 // size, (size, 1))


def rings(size=200):
    y, x = np.mgrid[:size, :size] / size - 0.5
    return 2 - np.digitize(np.hypot(x, y), [0.15, 0.36])


def specks(size=200):
    """Two classes that hold 4% of the pixels each."""
    truth = np.zeros((size, size), int)
    truth[30:70, 40:80], truth[120:160, 110:150] = 1, 2
    return truth


def with_lines(truth):
    """Lines one pixel wide: across, down and diagonal."""
    lined, along = truth.copy(), np.arange(len(truth))
    lined[12, :], lined[:, 7] = 2, 1
    lined[along, along] = (truth[along, along] + 1) % 3
    return lined


def gaussian(image, variance=0.05, seed=0):
    return image + np.random.default_rng(seed).normal(0, variance**0.5, image.shape)


def salt_and_pepper(image, share=0.2, seed=0):
    chance = np.random.default_rng(seed).random(image.shape)
    return np.where(chance < share, chance < share / 2, image)


def eight_bit(image):
    return np.round(255 * image.clip(0, 1)).astype(np.uint8)
