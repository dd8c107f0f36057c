"""Opening a page in Chromium, and finding what a reader would trip over."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

DESKTOP, PHONE = 1280, 360
_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]

# Every visible line of text must lie within its page, cell, card or picture, and on no other.
_FAULTS = """() => {
  const faults = [], lines = [], width = document.documentElement.clientWidth;
  document.querySelectorAll("details").forEach(details => details.open = true);
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode();) {
    const range = document.createRange();
    range.selectNodeContents(node);
    const box = node.parentElement.closest("td, th, svg, article, body").getBoundingClientRect();
    for (const line of node.data.trim() ? range.getClientRects() : []) {
      if (line.left < box.left - 1 || line.right > Math.min(box.right, width) + 1
          || line.top < box.top - 2 || line.bottom > box.bottom + 2)
        faults.push(`clipped: ${node.data}`);
      lines.push([line, node]);
    }
  }
  lines.sort(([a], [b]) => a.top - b.top);
  lines.forEach(([a, one], i) => {
    for (let j = i + 1; j < lines.length && lines[j][0].top < a.bottom - 4; j++) {
      const [b, other] = lines[j];
      if (one !== other && Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1)
        faults.push(`overlapping: ${one.data} | ${other.data}`);
    }
  });
  return faults;
}"""


@contextmanager
def browser():
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        yield chromium
        chromium.close()


def visit(chromium, path, width):
    """The open page, and its faults: requests, console messages, clipped or overlapping text."""
    page, faults = chromium.new_page(viewport={"width": width, "height": 900}), []
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.goto(path.as_uri())
    faults += page.evaluate(_FAULTS)
    return page, faults
