"""Proposes what to split a column of lists at."""

from tailrace.formats.mapping import NAMES, is_initials, split_text


def separator_for(texts: list[str], with_commas: bool = False, people: bool = False) -> str:
    """One comma in every cell is more likely a name, as in "Lovelace, Ada".

    >>> separator_for(["Lovelace, A.; Turing, A."]), separator_for(["Lovelace A., Turing A.", "Hopper G."])
    (';', ',')
    >>> separator_for(["Lovelace, Ada and Turing, Alan"], people=True), separator_for(["Ann, Bo and Cy"], people=True)
    (' and ', 'names')
    """
    counts = {mark: sum(mark in text for text in texts) for mark in (";", "|", "\n")}
    if any(counts.values()):
        return max(counts, key=lambda mark: counts[mark])
    if people:
        joined = [text.split(" and ") for text in texts if " and " in text or " & " in text]
        names = [name for each in joined for name in each]
        if names and sum(name.count(",") == 1 for name in names) >= 0.9 * len(names):
            return " and "  # As in BibTeX.
        several = (text for text in texts if len(split_text(text, NAMES)) > 1)
        if joined or any(is_initials(part) for text in several for part in text.split(",")[1:]):
            return NAMES
        ends = [part.rpartition(" ")[2] for text in texts if "," in text for part in text.split(",")]
        if ends and all("." in end and is_initials(end) for end in ends):
            return ","
    commas = {text.count(",") for text in texts}
    return ";" if with_commas or (len(commas) == 1 and commas <= {0, 1}) else ","
