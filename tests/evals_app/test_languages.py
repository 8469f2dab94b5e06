from agents_app.engine.languages.standard_notices import STANDARD_NOTICES
from feedback_app.engine.cases import case_for
from tests.support.evals import app_in, case, cohort, echo, run_cohort
from zolva import FeedbackQueue

LISTED = {"zolva.yaml": "languages: [en, es, hi]"}


async def test_a_case_takes_its_own_language_and_else_its_cohorts(tmp_path):
    notice = STANDARD_NOTICES["handover"]
    cases = [case(expect=notice["es"]), case(expect=notice["hi"], language="hi"), case(expect=notice["en"])]
    text, policy = cohort(*cases, language="es"), "pre:\n  - block_patterns: [hi]"
    report = await run_cohort(tmp_path, text, echo(), policy=policy, files=LISTED)
    assert [result.passed for result in report.cohorts[0].cases] == [True, True, False]


async def test_a_case_made_from_a_failure_has_the_language_only_if_it_was_given(tmp_path):
    app, queue = app_in(tmp_path, LISTED, echo()), FeedbackQueue(tmp_path / "failures.sqlite")
    queue.attach(app)
    made = []
    for session, given in [("s1", "es"), ("s2", None)]:
        await app.run("support", session, "Perdí mi tarjeta", language=given)
        failure = await queue.record(session, "support", "thumbs_down")
        made.append(case_for(failure, app.runtime.redaction).get("language"))
    assert made == ["es", None]
