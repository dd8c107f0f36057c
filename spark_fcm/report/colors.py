"""The colours of every picture. A cluster's depends on its number alone."""

import numpy as np

# M. Petroff, "Accessible Color Sequences for Data Visualization" (2021): ten colours that stay
# apart under colour-vision deficiencies. His greys, which would pass for faded, come last here.
_SEQUENCE = "#3f90da #ffa90e #bd1f01 #832db6 #92dadd #a96b59 #e76300 #b9ac70 #717581 #94a4a2"
_BASE = _SEQUENCE.split()
_SHADES = (0.0, 0.4, 0.2, 0.55, 0.3)
BELOW, ABOVE, INK, WHITE = "#4a7fc1", "#d9730d", "#1c2330", "#ffffff"
FULL_CONTRAST = 2.0
PALE = 0.65  # the white in the colour of rows that have no clear home


def _channels(color: str) -> np.ndarray:
    return np.array(list(bytes.fromhex(color[1:])), float)


def mixed(color: str, other: str, share: float) -> str:
    channels = (1 - share) * _channels(color) + share * _channels(other)
    return "#" + bytes(channels.round().astype(np.uint8)).hex()


def color(cluster: int) -> str:
    """Beyond ten clusters the hues return darker, so pictures also show each cluster's number."""
    return mixed(_BASE[cluster % 10], "#000000", _SHADES[cluster // 10 % len(_SHADES)])


def ink_on(background: str) -> str:
    """Black or white, whichever reads better."""
    luminance = (_channels(background) / 255) ** 2.2 @ [0.2126, 0.7152, 0.0722]
    return "#000000" if luminance > 0.2 else WHITE


def contrast_color(contrast: float) -> str:
    strength = min(abs(np.nan_to_num(contrast)) / FULL_CONTRAST, 1)
    return mixed(WHITE, ABOVE if contrast > 0 else BELOW, 0.85 * strength)
