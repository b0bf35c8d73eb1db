"""State for small classes whose attributes are plain data already."""

from tailrace.core.state import State


class Plain:
    """Saves every attribute whose name has no leading underscore. An attribute that is `Plain` saves itself."""

    def state(self) -> State:
        return {
            name: value.state() if isinstance(value, Plain) else value
            for name, value in vars(self).items()
            if not name.startswith("_")
        }

    def restore(self, state: State) -> None:
        for name, value in state.items():
            if isinstance(part := getattr(self, name), Plain):
                part.restore(value)
            else:
                setattr(self, name, value)
