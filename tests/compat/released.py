"""The public names and signatures of a source tree, and whether today's package still has them.

python tests/compat/released.py TREE > tests/compat/released.txt   records a release
python tests/compat/released.py                                    lists what is broken
"""

import ast
import importlib
import inspect
import re
import sys
from pathlib import Path

LIST = Path(__file__).with_name("released.txt")


def is_public(name):
    return not name.startswith("_") or name == "__init__"


def parameters(function):
    """`name` is required, `name=` has a default, and those after `*` are keywords only."""
    spec = function.args
    names = [each.arg for each in (*spec.posonlyargs, *spec.args)]
    first_default = len(names) - len(spec.defaults)
    words = [name + "=" * (at >= first_default) for at, name in enumerate(names)]
    keywords = zip(spec.kwonlyargs, spec.kw_defaults, strict=True)
    if rest := [each.arg + "=" * bool(default) for each, default in keywords]:
        words += ["*", *rest]
    return " ".join(words)


def assigned(node):
    targets = node.targets if isinstance(node, ast.Assign) else [getattr(node, "target", None)]
    return [part for target in targets if target for part in ast.walk(target)]


def names_in(body, prefix=""):
    for node in body:
        if isinstance(node, ast.If):
            yield from names_in(node.orelse or node.body, prefix)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names = (part.id for part in assigned(node) if isinstance(part, ast.Name))
            yield from (prefix + name for name in names if is_public(name))
        elif not is_public(getattr(node, "name", "_")):
            continue
        elif isinstance(node, ast.ClassDef):
            yield node.name
            yield from members_of(node)
        elif any("property" in ast.unparse(each) for each in node.decorator_list):
            yield prefix + node.name
        else:
            yield f"{prefix}{node.name}({parameters(node)})"


def members_of(node):
    yield from names_in(node.body, f"{node.name}.")
    if any("dataclass" in ast.unparse(each) for each in node.decorator_list):
        fields = (each for each in node.body if isinstance(each, ast.AnnAssign))
        words = " ".join(field.target.id + "=" * has_default(field) for field in fields)
        yield f"{node.name}.__init__(self {words})"
    for part in ast.walk(node):
        stored = isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store)
        if stored and ast.unparse(part.value) == "self" and is_public(part.attr):
            yield f"{node.name}.{part.attr}"


def has_default(field):
    said = ast.unparse(field.value) if field.value else ""
    return bool(said) and (not said.startswith("field(") or "default" in said)


def record(tree):
    for file in sorted(Path(tree, "bonsai_desktop").rglob("*.py")):
        module = ".".join(file.relative_to(tree).with_suffix("").parts[1:])
        print(f"[{module.removesuffix('__init__').rstrip('.')}]")
        for line in dict.fromkeys(names_in(ast.parse(file.read_text("utf-8")).body)):
            print(line)


def check_one(module, line):
    path, _bracket, words = line.rstrip(")").partition("(")
    *classes, name = path.split(".")
    owner = getattr(module, classes[0]) if classes else module
    if classes and not words and not hasattr(owner, name):
        source = "".join(inspect.getsource(c) for c in owner.__mro__ if "bonsai" in c.__module__)
        assert re.search(rf"self\.{name}\b[^=\n]*=|^    {name}:", source, re.M), "is gone"
        return
    found = getattr(owner, name)
    if "(" not in line:
        return
    words = words.split()[inspect.ismethod(found) :]
    renamed, signature = getattr(found, "old_keywords", {}), inspect.signature(found)
    names = [renamed.get(word.rstrip("="), word.rstrip("=")) for word in words]
    positional = names[: names.index("*")] if "*" in names else names
    assert list(signature.parameters)[: len(positional)] == positional, "has another order"
    keywords = dict.fromkeys(names[len(positional) + 1 :])
    signature.bind(*positional, **keywords)
    required = [n for n, word in zip(names, words, strict=True) if word[-1] not in "=*"]
    signature.bind(
        *(n for n in required if n in positional), **{n: 0 for n in required if n in keywords}
    )


def broken():
    for line in LIST.read_text("utf-8").splitlines():
        try:
            if line.startswith("["):
                heading, module = line, None
                module = importlib.import_module(f"bonsai_desktop.{line[1:-1]}".rstrip("."))
            else:
                check_one(module, line)
        except Exception as error:
            yield f"{heading} {line}: {error}"


if __name__ == "__main__":
    if sys.argv[1:]:
        record(sys.argv[1])
    else:
        sys.exit("\n".join(broken()) or 0)
