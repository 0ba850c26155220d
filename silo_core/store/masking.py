"""Convert between live recordings and scripts, which may hold API keys, and stored ones, which mask them."""

import msgspec
from msgspec.structs import replace

from silo_core.jsondata.values import Json, encode, pointer
from silo_core.project.scripts import Entry, Said, Script, ScriptedCall
from silo_core.redaction import Replacements, api_keys, masks, replace_in_json, replace_in_text
from silo_core.store.events import Event, LateChanges, ToolReturn
from silo_core.store.recording import Recording


def masked(recording: Recording) -> Recording:
    """Return the recording as a run folder would hold it."""
    return _replacing(recording, masks())


def unmasked(recording: Recording) -> Recording:
    """Put back the keys that are set now, so that a verifier sees what it saw in the first grade."""
    in_text = _keys_by_mask()
    if any(pointer([key]) != f"/{key}" for _, key in in_text):
        recording = Recording(recording.initial, [_with_escaped_keys(event, in_text) for event in recording.events])
    return _replacing(recording, in_text)


def unmasked_script(script: Script) -> Script:
    """Put back the keys that are set now, so that tools get what they got when the script was recorded."""
    if not (in_text := _keys_by_mask()):
        return script

    def restored(value: Json) -> Json:
        if isinstance(value, dict):
            return {restored(key): restored(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(restored, value))
        return replace_in_text(value, in_text) if isinstance(value, str) else value

    def restored_entry(entry: Entry) -> Entry:
        if isinstance(entry, ScriptedCall):
            return replace(entry, input=restored(entry.input))
        return replace(entry, text=restored(entry.text)) if isinstance(entry, Said) else entry

    timeline = list(map(restored_entry, script.timeline))
    return replace(script, timeline=timeline, output=restored(script.output), results=restored(script.results))


def _keys_by_mask() -> Replacements:
    return tuple((mask, key) for key, mask in masks() if key in api_keys())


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
