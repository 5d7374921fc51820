"""LM Studio's stored chats: one `*.conversation.json` each."""

from bonsai_desktop.chat.transfer.imported_chat import File, ImportedChat, file_label, foreign_chat
from bonsai_desktop.chat.transfer.json_values import Fields, at, items, joined, key, text
from bonsai_desktop.chat.transfer.outcome import Skip

# `preprocessed` is the message once more, as the model got it. The others after `steps` are labels.
_FIELDS = ("content", "steps", "preprocessed", "senderInfo", "genInfo", "style", "prefix", "suffix")
# Progress and notes for developers.
_STATUS_STEPS = ("status", "debugInfoBlock", "toolStatus")


def recognises(item: Fields) -> bool:
    settings = "perChatPredictionConfig" in item or "lastUsedModel" in item
    return settings or any(at(message, "versions") for message in items(item.get("messages")))


def read(item: Fields) -> ImportedChat:
    created = item.get("createdAt")
    updated = item.get("assistantLastMessagedAt") or item.get("userLastMessagedAt")
    found = ImportedChat(
        foreign_chat("lm-studio", key(created), item.get("name"), created, updated)
    )
    found.chat.pinned, found.lasting_keys = item.get("pinned") is True, False
    for setting in items(at(item, "perChatPredictionConfig", "fields")):
        if at(setting, "key") == "llm.prediction.systemPrompt":
            found.instruct(found.text(at(setting, "value")))
    found.instruct(found.text(item.get("systemPrompt")))
    # Its chats are lists, so the next message follows the version that is selected.
    for index, message in enumerate(found.items(item.get("messages"))):
        if not (versions := items(at(message, "versions"))):
            found.skipped[Skip.DAMAGED] += 1
            continue
        found.fields(message, ["versions"])
        for number, version in enumerate(versions):
            _add(found, f"{index}.{number}", version, at(item, "lastUsedModel", "identifier"))
        chosen = key(at(message, "currentlySelected"))
        is_one = chosen in map(str, range(len(versions)))
        found.leaf = f"{index}.{chosen if is_one else len(versions) - 1}"
    return found


def _add(found: ImportedChat, name: str, version: object, usual_model: object) -> None:
    said: list[str] = []
    thoughts: list[str] = []
    files, model, role = [], None, at(version, "role")
    for step in (version, *found.items(at(version, "steps"))):
        if step is not version and (kind := text(at(step, "type"))) != "contentBlock":
            if kind not in _STATUS_STEPS:
                found.skipped[Skip.TOOL if "tool" in kind.lower() else Skip.UNKNOWN_CONTENT] += 1
            continue
        model = at(step, "genInfo", "identifier") or model
        for part in found.items(found.fields(step, _FIELDS).get("content")):
            kind = text(at(part, "type"))
            if kind == "text":
                is_thought = at(step, "style", "type") == "thinking"
                words = found.text(found.fields(part, ["text"]).get("text"))
                (thoughts if is_thought else said).append(words)
            elif kind in ("file", "image"):
                files.append(File(file_label(at(part, "name")), None))
            else:
                found.skipped[Skip.TOOL if "tool" in kind.lower() else Skip.UNKNOWN_CONTENT] += 1
    model = (model or usual_model) if role == "assistant" else None
    thinking = joined(thoughts)
    found.add(name, found.leaf, role, joined(said), files=files, thinking=thinking, model=model)
