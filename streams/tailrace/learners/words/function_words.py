"""The words of a language that say nothing of a text's subject."""

import re
from collections.abc import Iterable

import stop_words

_ENGLISH = """
a about after all also am an and any are as at be because been before being between both but by can could did do does
each for from had has have he her here him his how i if in into is it it's its me more most my no nor not of on only or
other our out over she should so some such than that the their them then there these they this those through to too
under until up us very was we were what when where which while who whom why will with would you your
"""
ENGLISH_STOP_WORDS = frozenset(_ENGLISH.split())

# The libraries' English lists hold words such as "computer" and "world".
_MORE_ENGLISH = """
above across again against almost along already although always among amongst another anybody anyone anything around
aren't away behind below besides beyond can't cannot couldn't didn't doesn't doing don't down during either else enough
even ever every everybody everyone everything few further get gets getting got hadn't hasn't hath haven't having he'll
he's hence here's hereby herein hers herself himself how's however i'd i'll i'm i've isn't itself just least less let's
many may maybe might moreover much must myself neither never nobody none nothing now off often once one onto others
otherwise ought ours ourselves own per perhaps quite rather really same several shall she'll she's shouldn't since
somebody someone something sometimes still that's thee theirs themselves there's thereby therefore therein thereof
they'd they'll they're they've thou though throughout thus thy toward towards two three four five six seven eight nine
ten unless unto upon via vs wasn't we'd we'll we're we've weren't what's whatever whenever whereas whereby wherein
whether who's whose within without won't wouldn't yes yet you'd you'll you're you've yours yourself
today today's tomorrow tomorrow's tonight yesterday monday tuesday wednesday thursday friday saturday sunday
a.m. eg etc ie pm mr mrs ms dr amp cc dm ht mt rt icymi htt http https please thank thanks said say says
"""
ENGLISH_FUNCTION_WORDS = ENGLISH_STOP_WORDS | frozenset(_MORE_ENGLISH.split())

# Handles, a letter with a number as in "Q1" and "A2", ordinals and hours, and Japanese endings.
_NEVER_A_SUBJECT = re.compile(r"@.*|[aq]\d\d?|\d+(?:st|nd|rd|th|[ap]m?)|[\u3041-\u3096]{1,3}")


def stop_list(language: str) -> Iterable[str]:
    return ENGLISH_STOP_WORDS if language == "english" else stop_words.get_stop_words(language)


def is_furniture(word: str) -> bool:
    """Say whether a word's form alone shows that it is no subject."""
    return _NEVER_A_SUBJECT.fullmatch(word) is not None
