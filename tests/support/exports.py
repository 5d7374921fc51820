"""One small chat as each app would export it, written from descriptions of their formats.

The question has two replies. The older one is on show, has thinking, and is followed up.
"""

import base64
import io
import json
import zipfile

from PIL import Image

T = 1_700_000_000
SHOWN = ["Why?", "Because 山.", "And?"]
TREE = [("Why?", [("Because 山.", [("And?", [])]), ("No idea.", [])])]
# Key, parent, role and text.
ROWS = [
    ("q", None, "user", "Why?"),
    ("a", "q", "assistant", "Because 山."),
    ("b", "q", "assistant", "No idea."),
    ("f", "a", "user", "And?"),
]


def png(colour="red"):
    Image.new("RGB", (8, 6), colour).save(data := io.BytesIO(), "PNG")
    return data.getvalue()


def data_address(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


def gpt_node(parent, role, content, when=T, **more):
    content = {"content_type": "text", "parts": [content]} if isinstance(content, str) else content
    message = {"author": {"role": role}, "create_time": when, "content": content, **more}
    return {"parent": parent, "message": message}


def chatgpt(rows=ROWS, name="c1"):
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "", "content": "Hmm."}]}
    mapping = {
        "root": {"parent": None, "message": None},
        "system": gpt_node("root", "system", "Be brief."),
        "thought": gpt_node("q", "assistant", thoughts),
    }
    for at, (key, parent, role, text) in enumerate(rows):
        mapping[key] = gpt_node("thought" if key == "a" else parent or "system", role, text, T + at)
    times = {"create_time": T, "update_time": T + 9}
    return {
        "conversation_id": name,
        "title": "Sky",
        **times,
        "current_node": "f",
        "mapping": mapping,
    }


def open_webui(rows=ROWS):
    thought = (
        '<details type="reasoning" done="true">\n<summary>Thought</summary>\n> Hmm.\n</details>\n'
    )
    messages = {
        key: {
            "id": key,
            "parentId": parent,
            "role": role,
            "content": thought * (key == "a") + text,
            "timestamp": T + at,
        }
        for at, (key, parent, role, text) in enumerate(rows)
    }
    history = {"currentId": "f", "messages": messages}
    chat = {"title": "Sky", "params": {"system": "Be brief."}, "history": history}
    return {"id": "w1", "chat": chat, "pinned": True, "created_at": T, "updated_at": T + 9}


def lm_studio(rows=ROWS):
    messages = {}
    for key, parent, role, text in rows:
        version = {"type": "singleStep", "role": role, "content": [{"type": "text", "text": text}]}
        if key == "a":
            thought = {"content": [{"type": "text", "text": "Hmm."}], "style": {"type": "thinking"}}
            steps = [thought, {"content": version["content"]}]
            steps = [{"type": "contentBlock", **step} for step in steps]
            version = {"type": "multiStep", "role": role, "steps": steps}
        messages.setdefault(parent, {"currentlySelected": 0, "versions": []})["versions"] += [
            version
        ]
    prompt = {"key": "llm.prediction.systemPrompt", "value": "Be brief."}
    return {
        "name": "Sky",
        "createdAt": T * 1000,
        "perChatPredictionConfig": {"fields": [prompt]},
        "messages": list(messages.values()),
    }


def jan_thread():
    return {"id": "j1", "title": "Sky", "created": T, "assistants": [{"instructions": "Be brief."}]}


def jan(rows=ROWS):
    thought = [{"type": "reasoning", "text": {"value": "Hmm."}}]
    return [
        {
            "id": key,
            "thread_id": "j1",
            "role": role,
            "created_at": (T + at) * 1000,
            "content": [*thought * (key == "a"), {"type": "text", "text": {"value": text}}],
            "metadata": {"parentId": parent, "activeChildId": "a" if key == "q" else None},
        }
        for at, (key, parent, role, text) in enumerate(rows)
    ]


def llama_cpp_old(rows=ROWS):
    root = {"id": "r", "type": "root", "role": "system", "content": "", "parent": None}
    system = {"id": "s", "role": "system", "content": "Be brief.", "parent": "r"}
    messages = [
        {
            "id": key,
            "convId": "l1",
            "parent": parent or "s",
            "role": role,
            "content": text,
            "reasoningContent": "Hmm." * (key == "a"),
            "timestamp": (T + at) * 1000,
        }
        for at, (key, parent, role, text) in enumerate(rows)
    ]
    session = {"id": "l1", "name": "Sky", "lastModified": (T + 9) * 1000, "currNode": "f"}
    return {"conv": session, "messages": [root, system, *messages]}


def llama_cpp(rows=ROWS):
    old = llama_cpp_old(rows)
    lines = ({"type": "message", "message": message} for message in old["messages"])
    return [{"type": "session", **old["conv"]}, *lines]


def claude(rows=ROWS):
    thought = [{"type": "thinking", "thinking": "Hmm."}]
    messages = [
        {
            "uuid": key,
            "parent_message_uuid": parent or "00000000-0000-4000-8000-000000000000",
            "sender": "human" if role == "user" else role,
            "created_at": f"2023-11-14T22:13:{20 + at}.000000Z",
            "text": text,
            "content": [*thought * (key == "a"), {"type": "text", "text": text}],
        }
        for at, (key, parent, role, text) in enumerate(rows)
    ]
    return {"uuid": "u1", "name": "Sky", "created_at": T, "chat_messages": messages}


def mark(*values):
    return "\ue200" + "\ue202".join(values) + "\ue201"


def output_item(kind, text):
    return {"type": kind, "content": [{"type": "output_text", "text": text}]}


def misread():
    """Exports of which the first release left holes in replies, or missed them."""
    marked = f"Go to {mark('entity', json.dumps(['city', 'Porto', 'a city']))}."
    rows = [("q", None, "user", "Where?"), ("a", "q", "assistant", marked)]
    trip = chatgpt(
        [*rows, ("q2", "a", "user", "When?"), ("f", "q2", "assistant", f"May. {marked}")]
    )
    rows = [
        ("q", None, "user", "Soft egg?"),
        ("a", "q", "assistant", "Six minutes."),
        ("b", "q", "assistant", "Five minutes."),
        ("q2", "a", "user", "Hard egg?"),
        ("a2", "q2", "assistant", "Eleven minutes."),
        ("q3", "a2", "user", "Poached?"),
        ("f", "q3", "assistant", "Three minutes."),
    ]
    eggs = open_webui(rows) | {"title": "Eggs"}
    messages = eggs["chat"]["history"]["messages"]
    for key, _parent, role, text in rows:
        if role == "assistant":
            messages[key] |= {"content": "", "output": [output_item("message", text)]}
    messages["q2"]["files"] = [{"name": "recipe.txt", "file": {"data": {"content": "Boil it."}}}]
    listed = [{"role": role, "content": text} for _key, _parent, role, text in rows[:2] + rows[3:5]]
    listed[1] |= {"content": "", "output": [output_item("message", "Seven minutes.")]}
    older = {"id": "w2", "title": "List", "timestamp": T, "models": [], "messages": listed}
    return {"conversations.json": [trip], "chat-export.json": [eggs, older]}


# Each app's files, by name.
APPS = {
    "chatgpt": lambda rows=ROWS: {"conversations.json": [chatgpt(rows)], "user.json": {"id": 1}},
    "open_webui": lambda rows=ROWS: {"chat-export.json": [open_webui(rows)]},
    "claude": lambda rows=ROWS: {"conversations.json": [claude(rows)]},
    "lm_studio": lambda rows=ROWS: {"work/1.conversation.json": lm_studio(rows)},
    "jan": lambda rows=ROWS: {"j1/thread.json": jan_thread(), "j1/messages.jsonl": jan(rows)},
    "llama_cpp": lambda rows=ROWS: {"sky.jsonl": llama_cpp(rows)},
    "llama_cpp_old": lambda rows=ROWS: {"sky.json": llama_cpp_old(rows)},
}


def encoded(name, content):
    if isinstance(content, bytes):
        return content
    lines = content if name.endswith(".jsonl") and isinstance(content, list) else [content]
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(name, content))
    return folder


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, encoded(name, content))
    return path


def tree(conversation, parent=None):
    below = (message for message in conversation.messages() if message.parent_id == parent)
    return [(message.text, tree(conversation, message.id)) for message in below]
