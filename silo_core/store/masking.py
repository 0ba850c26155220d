"""Convert a recording between its live form, which may hold API keys, and its stored form, which masks them."""

import msgspec
from msgspec.structs import replace

from silo_core.jsondata.values import encode, pointer
from silo_core.redaction import Replacements, api_keys, masks, replace_in_json
from silo_core.store.events import Event, LateChanges, ToolReturn
from silo_core.store.recording import Recording


def masked(recording: Recording) -> Recording:
    """Return the recording as a run folder would hold it."""
    return _replacing(recording, masks())


def unmasked(recording: Recording) -> Recording:
    """Put back the keys that are set now, so that a verifier sees what it saw in the first grade."""
    keys = api_keys()
    if not keys:
        return recording
    in_text = tuple((mask, key) for key, mask in masks() if key in keys)
    if any(pointer([key]) != f"/{key}" for key in keys):
        recording = Recording(recording.initial, [_with_escaped_keys(event, in_text) for event in recording.events])
    return _replacing(recording, in_text)


def _with_escaped_keys(event: Event, in_text: Replacements) -> Event:
    """Put the keys back into the paths of an event's changes, where a `/` or `~` in them must be escaped."""
    if not isinstance(event, ToolReturn | LateChanges) or not event.changes:
        return event
    changes = event.changes
    for mask, key in in_text:
        changes = [replace(change, path=change.path.replace(mask, pointer([key])[1:])) for change in changes]
    return replace(event, changes=changes)


def _replacing(recording: Recording, replacements: Replacements) -> Recording:
    if not replacements:
        return recording
    initial = recording.initial and recording.initial.replacing(replacements)
    events = replace_in_json(before := encode(recording.events), replacements)
    if events is before and initial is recording.initial:
        return recording
    return Recording(initial, msgspec.json.decode(events, type=list[Event]))
