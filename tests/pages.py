"""What a page shows, read without a browser."""

import base64
import html
import json
import re

import numpy as np


def text_of(page):
    visible = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<.*?>", " ", visible)).split())


def chart_of(page):
    return json.loads(re.search(r'id="chart">(.*?)</script>', page)[1])


def lines_of(panel):
    """As the page's script unpacks them."""
    return {
        name: np.frombuffer(base64.b64decode(text), "<f4").astype(float) + panel["offset"]
        for name, text in panel["lines"].items()
    }
