import pytest

from knowq.agents.router import route
from knowq.text.vocabulary import keywords
from knowq.vaults.vault_file import VaultEntry, VaultTable

ANY_QUESTION = "Any question about the team's past decisions, conventions or work"
ANY_KNOWLEDGE = "Anything worth remembering: decisions, conventions, workarounds, lessons"
REDIS = "Why did we choose Redis for sessions?"


def routed(message, intent, default=None, **rules):
    vaults = tuple(
        VaultEntry(name, f"local:{name}", when_to_query=(rule,), when_to_save=(rule,))
        for name, rule in rules.items()
    )
    return next((each.name for each in route(message, intent, VaultTable(vaults, default))), None)


@pytest.mark.parametrize("message", [REDIS, "我们为什么选了这个方案？", "save this", "这个记下来"])
@pytest.mark.parametrize(
    ("intent", "rule"),
    [
        ("query", ANY_QUESTION),
        ("query", "Everything"),
        ("query", "任何问题"),
        ("save", ANY_KNOWLEDGE),
        ("save", "Anything worth keeping: decisions, runbooks, recipes"),
    ],
)
def test_a_catch_all_matches_every_message(message, intent, rule):
    assert routed(message, intent, Team=rule) == "Team"


@pytest.mark.parametrize(
    "rule",
    [
        "Any question about billing",
        "Anything related to invoices, refunds or VAT",
        "Decisions or conventions about billing",
        "Billing decisions, conventions and lessons",
        'Someone asks "why do we..." about invoices or fares',
        "Questions about: billing, taxes",
        "关于发票的任何问题",
    ],
)
@pytest.mark.parametrize("intent", ["query", "save"])
def test_a_specific_rule_matches_only_its_subject_and_beats_a_catch_all(rule, intent):
    vaults = {"Team": ANY_KNOWLEDGE, "Money": rule}
    assert routed("Why did we choose monthly invoicing?", intent, "Team", **vaults) == "Money"
    assert routed("我们为什么按月开发票？", intent, "Team", **vaults) == "Money"
    assert routed(REDIS, intent, "Team", **vaults) == "Team"
    assert routed(REDIS, intent, Money=rule) is None


@pytest.mark.parametrize(
    "rule",
    [
        'When asking about past decisions, conventions, or "why did we..."',
        "Before making architecture or design decisions",
        "Past decisions, conventions or runbooks",
        "Looking for an earlier solution",
        "询问过去的技术决策时",
    ],
)
def test_a_rule_about_knowledge_in_general_takes_any_question(rule):
    assert routed(REDIS, "query", Team=rule) == "Team"


def test_the_kind_of_knowledge_chooses_between_general_rules():
    vaults = {"Choices": "A decision is made", "Fixes": "A workaround is needed"}
    assert routed("We decided to drop IE", "save", **vaults) == "Choices"
    assert routed("The workaround is a restart", "save", **vaults) == "Fixes"
    assert routed("The workaround is a restart", "save", Choices=vaults["Choices"]) is None


def test_a_library_or_a_framework_is_no_subject():
    rule = "A workaround for a library or framework bug"
    assert routed("The fix for the proxy hang is a shorter keepalive", "save", Code=rule) == "Code"


def test_a_rules_own_word_beats_a_related_one():
    vaults = {"Billing": "Questions about billing", "Refunds": "Questions about refunds"}
    assert routed("How did we handle refunds?", "query", **vaults) == "Refunds"


def test_an_exception_is_honoured():
    assert routed(REDIS, "query", Team="Anything except billing") == "Team"
    assert routed("Why do we bill monthly?", "query", Team="Anything except billing") is None
    rule = "Anything about billing, except prices"
    assert routed("When do invoices go out?", "query", Billing=rule) == "Billing"
    assert routed("Who sets prices?", "query", Billing=rule) is None


def test_a_vault_that_the_message_names_wins():
    vaults = {"Team": ANY_KNOWLEDGE, "Ops": "Anything about pagers"}
    assert routed("save this to the Ops vault", "save", **vaults) == "Ops"


def test_the_default_vault_settles_a_tie():
    assert routed(REDIS, "query", "B", A=ANY_QUESTION, B=ANY_QUESTION, C=ANY_QUESTION) == "B"


def test_a_vault_without_an_id_or_without_rules_gets_nothing():
    vaults = (VaultEntry("Unset", None, when_to_query=(ANY_QUESTION,)), VaultEntry("Mute", "m"))
    assert route(REDIS, "query", VaultTable(vaults, "Mute")) == []


@pytest.mark.parametrize(
    ("question", "core"),
    [
        (REDIS, "redis sessions"),
        ("What's our convention for branch names?", "branch names"),
        ("What are our conventions?", "conventions"),
        ("我们之前为什么用Redis处理超时？", "redis 处理超时"),
    ],
)
def test_the_search_is_for_the_core_of_the_question(question, core):
    assert keywords(question) == core
