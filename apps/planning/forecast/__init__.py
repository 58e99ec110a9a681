"""When a run will finish: `predict(rollout)`. How to finish by a date: `fit(...)`."""

from apps.planning.forecast.deadline import Change, Fit, fit
from apps.planning.forecast.inputs import Assumptions, History, PastUpgrade, Rollout
from apps.planning.forecast.prediction import Forecast, predict
from apps.planning.forecast.timeline import GroupRow, Pause, Slot, StageRow

__all__ = [
    "Assumptions",
    "Change",
    "Fit",
    "Forecast",
    "GroupRow",
    "History",
    "PastUpgrade",
    "Pause",
    "Rollout",
    "Slot",
    "StageRow",
    "fit",
    "predict",
]
