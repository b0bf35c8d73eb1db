"""Places a hand from the orientation of the device in it, with an arm of three shoulder joints and an elbow.

The world's z axis points up, and the device's y axis lies along the forearm.
"""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from tailrace.offline.choices import Plane
from tailrace.offline.errors import Unsuitable
from tailrace.offline.gestures.stateless import Stateless
from tailrace.offline.sequences import Floats

__all__ = ["ArmTracer"]

_GRIP = np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]])
_UP = np.array([0.0, 0, 1])
_ROUNDING = 0.02


class ArmTracer(Stateless):
    """Turns each gesture's orientation readings into a trace, with x to the user's right and y up.

    A reading is a rotation vector as Android gives it, axis times sin(angle / 2), or a quaternion (x, y, z, w). The
    elbow turns `coupling` times as far as the shoulder's third joint, and the forearm is `forearm` upper arms long.

    `roll` is the device's turn about the forearm in degrees: 0 with its screen to the right, 90 with it up. None takes
    it from each gesture. The trace's plane is upright, and faces the mean `pointing` direction or the `principal` axis
    along which the hand moves least.
    """

    def __init__(
        self, coupling: float = 1.0, forearm: float = 1.0, roll: float | None = None, plane: Plane = "pointing"
    ) -> None:
        self.coupling = coupling
        self.forearm = forearm
        self.roll = roll
        self.plane = plane

    def transform(self, X: Any) -> list[Floats]:
        if self.plane not in ("pointing", "principal"):
            raise Unsuitable(f"the plane is 'pointing' or 'principal', not {self.plane!r}")
        forearms = (self._forearm_frames(each) for each in self._sequences(list(X), fitting=False))
        return [self._flatten(self._hand(frames), frames[:, :, 0].mean(axis=0)) for frames in forearms]

    def positions(self, readings: Any) -> Floats:
        """Give one gesture's hand positions in the world's axes, in upper arms from the shoulder."""
        return self._hand(self._forearm_frames(self._sequences([readings], fitting=False)[0]))

    def _forearm_frames(self, readings: Floats) -> Floats:
        """Give matrices whose first column points along the forearm, and whose last is the elbow's axis."""
        device = _rotations(readings)
        if self.roll is None:
            # Keeping the elbow's axis level also keeps clear of the pose in which the angles are undefined.
            x, y, z = device.mean().as_matrix().T
            level = np.cross(y, _UP)
            roll = np.arctan2(level @ x, level @ z)
        else:
            roll = np.radians(self.roll)
        frames: Floats = (device * Rotation.from_rotvec([0, roll, 0])).as_matrix() @ _GRIP.T
        return frames

    def _hand(self, r: Floats) -> Floats:
        if self.coupling < 0 or self.forearm <= 0:
            raise Unsuitable("the coupling cannot be negative, and the forearm must have a length")
        turn = np.arctan2(r[:, 1, 2], r[:, 0, 2])
        tilt = np.arctan2(-r[:, 2, 2], np.hypot(r[:, 0, 2], r[:, 1, 2]))
        lift = np.unwrap(np.arctan2(r[:, 2, 1], -r[:, 2, 0]))
        # Two joints share the lift, so whole turns matter: take those nearest to pointing ahead.
        lift -= 2 * np.pi * np.round((lift.mean() - np.pi / 2) / (2 * np.pi))
        angles = np.array([turn, tilt, lift / (1 + self.coupling)])
        (c1, c2, c3), (s1, s2, s3) = np.cos(angles), np.sin(angles)
        elbow = np.column_stack([-c1 * s2 * c3 - s1 * s3, -s1 * s2 * c3 + c1 * s3, -c2 * c3])
        return np.asarray(elbow + self.forearm * r[:, :, 0])

    def _flatten(self, hand: Floats, pointing: Floats) -> Floats:
        ahead = pointing[:2]
        if self.plane == "principal":
            thinnest = np.linalg.eigh(np.cov(hand.T, bias=True))[1][:2, 0]
            # A level stroke is thinnest from above, which gives no bearing.
            if np.hypot(*thinnest) > 0.5:
                # An axis has no sign, and the wrong one would mirror the trace.
                ahead = thinnest * np.copysign(1, thinnest @ ahead)
        bearing = np.arctan2(ahead[1], ahead[0])
        return np.column_stack([hand[:, :2] @ [np.sin(bearing), -np.cos(bearing)], hand[:, 2]])


def _rotations(readings: Floats) -> Rotation:
    if readings.ndim != 2 or readings.shape[1] not in (3, 4) or not len(readings):
        raise Unsuitable("expected readings of 3 numbers (a rotation vector) or 4 (a quaternion)")
    lengths = np.linalg.norm(readings, axis=1)
    if readings.shape[1] == 4:
        if np.abs(lengths - 1).max() > _ROUNDING:
            raise Unsuitable(f"a quaternion has the length 1, not {lengths[np.abs(lengths - 1).argmax()]:.3g}")
        return Rotation.from_quat(readings)
    if lengths.max() > 1 + _ROUNDING:
        raise Unsuitable(f"a rotation vector is axis times sin(angle / 2), so it cannot be {lengths.max():.3g} long")
    return Rotation.from_quat(np.column_stack([readings, np.sqrt((1 - lengths**2).clip(0))]))
