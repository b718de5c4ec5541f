"""Zhu, Park, Isola and Efros 2017."""

from dataclasses import replace

import cv2

from stylehub.core.method import Job, Method, Painter, Setup
from stylehub.core.params import Options
from stylehub.imaging.picture import Picture, Pixels, fit, resize
from stylehub.imaging.upsampling import upsample
from stylehub.methods import feedforward

_COAT_RATIO, _SMALLEST_COAT = 2.6, 320


def prepare(setup: Setup) -> Painter:
    assert setup.model is not None
    coat, detail = feedforward.prepare(setup), feedforward.detail(setup)
    if setup.model.card.architecture["name"] != "generator" or detail == 1:
        return coat

    def paint(job: Job) -> Pixels:
        """These networks learn from small paintings. Run once on a large photo, they would only roughen it."""
        content = job.content
        if max(content.size) < 1.5 * _SMALLEST_COAT:
            return coat(job)
        small = content.fitted(max(max(content.size) / _COAT_RATIO, _SMALLEST_COAT))
        under = upsample(coat(replace(job, content=small)), small.rgb, content.rgb, 0.7)
        over = coat(replace(job, content=Picture(under)))
        # The second coat gives brushwork only. Its broad colours would be the collection's, twice over.
        broad = fit(content.size, max(small.size) / 4)
        drift = cv2.subtract(resize(under, broad), resize(over, broad), dtype=cv2.CV_16S)
        return cv2.add(over, cv2.resize(drift, content.size), dtype=cv2.CV_8U)

    return paint


METHOD = Method(
    name="cyclegan",
    title="Collection",
    summary="The look of a whole collection: a painter, a school or a season.",
    paper="Zhu, Park, Isola and Efros 2017",
    takes="model",
    options=Options,
    prepare=prepare,
    work_size=feedforward.work_size,
    detail=feedforward.detail,
    neural=True,
)
