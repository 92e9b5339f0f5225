"""Finding a model to call for a study, at that study's prices."""

from collections.abc import Callable, Mapping
from typing import Any

from vbench.domain.config import Config
from vbench.domain.study import StudyRecord
from vbench.llm.prices import load_prices
from vbench.llm.providers import Model, find_model, simulated_model
from vbench.store.database import Store

Simulators = Mapping[str, Callable[[dict[str, Any]], str]]  # by the model's name


def study_model(store: Store, study: StudyRecord, config: Config, simulators: Simulators) -> Model:
    """Find a model. In a simulated study, one of the `simulators` answers to its name."""
    if study.settings.simulated and config.model in simulators:
        return simulated_model(config, simulators[config.model])
    return find_model(config, load_prices(store.prices_path, study.prices))
