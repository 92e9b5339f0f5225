"""What a store holds."""

import pandas as pd

from vbench.analysis.data import load_study
from vbench.store import studies
from vbench.store.database import Store


def study_list(store: Store) -> pd.DataFrame:
    """One row a study, under headings for people."""
    with store.reading() as connection:
        names = [study.name for study in studies.all_studies(connection)]
    rows = []
    for name in names:
        data = load_study(store, name)
        settings = data.study.settings
        rows.append(
            {
                "Study": name,
                "Data": "simulated" if settings.simulated else "real",
                "Prompts": f"{len(data.prompts):,}",
                "Generations": f"{len(data.generations):,}",
                "Verdicts": f"{sum(map(len, data.verdicts.values())):,}",
                "Ratings": f"{len(data.ratings):,}",
                "Scale": str(settings.scale),
                "Pass mark": f"{settings.pass_mark:g}",
                "Primary judge": str(data.study.primary or "none"),
            }
        )
    return pd.DataFrame(rows)
