"""Which model wins when answers are compared in pairs, and can the judge of that be believed?"""

from vbench.ui import shell, url
from vbench.ui.arena import arena_tabs, matrix_tab, pickers

view = shell.open_page("Arena")
pickers.require_battles(view)
tabs = {
    "ratings": ("Ratings", arena_tabs.ratings),
    "matrix": ("Win matrix", matrix_tab.matrix),
    "cost": ("Cost", arena_tabs.cost),
    "agreement": ("Judge and people", arena_tabs.agreement),
    "biases": ("Biases", arena_tabs.biases),
    "rankings": ("Against scores", arena_tabs.rankings),
}
tab, _ = url.tabs({name: label for name, (label, _) in tabs.items()})
tabs[tab][1](view)
