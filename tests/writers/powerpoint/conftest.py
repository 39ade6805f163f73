from io import BytesIO
from itertools import combinations

import pptx
import pytest
from support import render_report


@pytest.fixture(scope="session")
def render_deck():
    """Return a function that renders and opens a deck, asserting in-bounds, non-overlapping shapes."""

    def render_and_validate(analysis, lang="en"):
        deck = pptx.Presentation(BytesIO(render_report(analysis, [".pptx"], lang)[".pptx"]))
        for slide in deck.slides:
            assert slide.shapes.title.text
            assert len({shape.shape_id for shape in slide.shapes}) == len(slide.shapes)
            assert all(shape.text_frame.text for shape in slide.placeholders)
            boxes = [
                (shape.left, shape.top, shape.left + shape.width, shape.top + shape.height)
                for shape in slide.shapes
            ]
            for left, top, right, bottom in boxes:
                assert 0 <= left < right <= deck.slide_width
                assert 0 <= top < bottom <= deck.slide_height
            for a, b in combinations(boxes, 2):
                assert min(min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])) < 100
        return deck

    return render_and_validate
