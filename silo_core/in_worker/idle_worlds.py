"""Keeping only a few large worlds of plain dicts in memory, however many episodes are open."""

import threading

from silo_core.episode.episode import Episode
from silo_core.world.plain_tracking import Batches, reload, unload

# In bytes of JSON. As objects, they take about six times as much.
_MOST_LOADED = 4_000_000


class IdleWorlds:
    """Unloads the worlds of the episodes that have waited longest. Their snapshots share all that did not change."""

    def __init__(self) -> None:
        self._loaded: dict[Episode, int] = {}
        """The size of each world, with the one last used at the end."""

    def use(self, episode: Episode) -> None:
        """Make an episode's world whole. Call it before anything that may touch that world."""
        if not (episode.plain_snapshot and episode.recording.initial):
            return
        was_loaded = self._loaded.pop(episode, None) is not None
        self._loaded[episode] = len(episode.recording.initial.raw)
        if not was_loaded:
            reload(episode.state, episode.plain_snapshot, self._make_room())

    def forget(self, episode: Episode) -> None:
        self._loaded.pop(episode, None)

    def _make_room(self) -> Batches:
        """Unload worlds until few enough are left, and return the rows of the last."""
        spare: Batches = {}
        # A thread that a tool left running may use its world at any time.
        while len(self._loaded) > 1 and sum(self._loaded.values()) > _MOST_LOADED and threading.active_count() == 1:
            del self._loaded[oldest := next(iter(self._loaded))]
            # A `create_state` that always returns the same dict is at fault, but must not lose its data.
            if oldest.plain_snapshot and all(other.state is not oldest.state for other in self._loaded):
                spare = unload(oldest.state, oldest.plain_snapshot)
        return spare
