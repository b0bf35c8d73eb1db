"""What the tests of many jobs share."""

from sklearn.utils.estimator_checks import check_estimator

from tailrace.jobs.context import Terminal


def passes_estimator_checks(estimator, **expected_failures):
    """Run scikit-learn's checks. Name a check that does not apply, with the reason as its value."""
    results = check_estimator(estimator, expected_failed_checks=expected_failures, on_skip=None, on_fail=None)
    assert {each["check_name"]: repr(each["exception"]) for each in results if each["status"] == "failed"} == {}
    assert any(each["status"] == "passed" for each in results)


class Scripted(Terminal):
    """A user who gives these answers, and then closes the input."""

    interactive = True

    def __init__(self, answers=()):
        self.answers = iter(answers)
        self.shown = []

    def say(self, text):
        self.shown.append(text)

    def ask(self, question):
        self.shown.append(question)
        return next(self.answers, None)
