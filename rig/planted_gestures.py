"""A simulated arm, which draws in the air with a phone."""

import numpy as np
from scipy.spatial.transform import Rotation


def point_along(stroke, bearing, roll, degrees=40):
    """Give the rotation vectors of a phone that points at each place of a stroke (y up) that spans `degrees`."""
    stroke = np.asarray(stroke, float)
    right, up = ((stroke - stroke.mean(axis=0)) * degrees / np.ptp(stroke, axis=0).max()).T
    angles = np.column_stack([bearing - right, up, np.full(len(up), 90.0 - roll)])
    return Rotation.from_euler("ZXY", angles, degrees=True).as_quat(canonical=True)[:, :3]
