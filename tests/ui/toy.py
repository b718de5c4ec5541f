"""A method that nothing else knows of. Run as a program, this serves the app with it."""

import numpy as np
from pydantic import Field

from stylehub import methods
from stylehub.core.method import Method
from stylehub.core.params import PictureOptions


class ToyOptions(PictureOptions):
    darkening: int = Field(0, ge=0, le=50, description="Levels to take away")


def prepare(setup):
    colour = setup.pictures[0].rgb.max((0, 1)) - setup.options.darkening
    return lambda job: np.full_like(job.content.rgb, colour)


TOY = Method(name="toy", title="Flat toy", summary="One colour.", paper="None", options=ToyOptions, prepare=prepare)

if __name__ == "__main__":
    from stylehub.ui import serve

    methods.register(TOY)
    serve()
