"""A Griffe extension that keeps the Python reference to what users may rely on."""

import griffe


class HideUndocumentedAttributes(griffe.Extension):
    """Hides an attribute that `__init__` sets, unless a comment or docstring describes it."""

    def on_class(self, *, cls: griffe.Class, **_: object) -> None:
        init = cls.members.get("__init__")
        if init is None or not init.lineno:  # A dataclass's `__init__` is generated, and has no line.
            return
        for name, attribute in cls.attributes.items():
            set_by_init = not attribute.inherited and init.lineno <= attribute.lineno <= init.endlineno
            if set_by_init and not attribute.docstring:
                cls.del_member(name)
