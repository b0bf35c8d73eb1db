"""`tailrace job gestures`."""

from typing import Self

from pydantic import Field, model_validator

from tailrace.jobs.job import Job, run_of
from tailrace.jobs.options import KeepOptions
from tailrace.offline.choices import Plane


class Options(KeepOptions):
    """Trace single-stroke gestures from pen points or a device's orientation, and with --target classify them.

    INPUT has a row for each gesture with a list of its readings, or with --gesture a row for each reading. Gestures
    with no label are predicted. Training can be quadratic, so the limits are 100 classes and 10,000 labelled gestures,
    or 2,000 with --tune.
    """

    points: str = "points"
    """The column with a gesture's list of readings, such as [[x, y], [x, y]]."""
    gesture: list[str] = Field(default_factory=list)
    """The columns that together say which gesture a row is in, if a row is one reading."""
    coordinates: list[str] = Field(default_factory=list)
    """With --gesture: the columns of a reading, in order. Otherwise x,y, or x,y,z with --orientation."""
    time: str | None = None
    """With --gesture: the column that orders the readings."""
    id: str | None = None
    """Without --gesture: the column that names a gesture. Otherwise they are numbered from 1."""
    y_down: bool = False
    """The points' y grows downwards, as on a screen."""
    orientation: bool = False
    """A reading is a rotation vector, axis times sin(angle / 2), or a quaternion x,y,z,w, rather than a point."""
    coupling: float = Field(1.0, ge=0, le=100)
    """With --orientation: how far the elbow bends for each degree that the upper arm lifts."""
    forearm: float = Field(1.0, gt=0, le=100)
    """With --orientation: the forearm's length in upper arms."""
    roll: float | None = Field(None, ge=-180, le=180)
    """With --orientation: the grip in degrees, 0 with the screen to the right and 90 with it up. Otherwise each
    gesture's own mean."""
    plane: Plane = "pointing"
    """With --orientation: view a gesture along the mean pointing direction, or along its thinnest principal axis."""
    target: str | None = None
    """The column with a gesture's class."""
    person: str | None = None
    """The column that says who drew. Each person's gestures are then held out together."""
    folds: int = Field(10, ge=2, le=20)
    """The most folds in cross-validation."""
    pieces: int = Field(10, ge=1, le=30)
    """The number of Bezier curves in a stroke."""
    cost: float = Field(10.0, gt=0, le=10_000)
    """The support vector machine's C."""
    tune: bool = False
    """Search a grid around --cost and the kernel's width, inside each fold."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.gesture and (self.coordinates or self.time):
            raise ValueError("--coordinates and --time need --gesture")
        if self.gesture and self.id:
            raise ValueError("--gesture names the gestures, so leave out --id")
        if self.y_down and self.orientation:
            raise ValueError("--y-down is for points, not for --orientation")
        if self.person and not self.target:
            raise ValueError("--person needs --target")
        return self


JOB = Job(
    Options,
    run_of(__name__),
    example="phone.csv --gesture take --coordinates rx,ry,rz --orientation --target shape --person user",
    method='Mitri and Awad, "Sky Writer: Towards an Intelligent Smart-phone Gesture Tracing and Recognition Framework",'
    " 2018",
    apply=run_of(__name__, "apply"),
)
