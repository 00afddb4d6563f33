"""English words that say nothing about a query's subject. They are indexed all the same."""

_IGNORABLE = """
    a an and are as at be by did do does for from how in is it near not of on or our that the this
    to us was we were what when where which who why with
"""
_FUNCTION_WORDS = """
    about again also am any anybody anyone anything aren because been being both but can could d
    didn doesn doing don each either else ever had has hasn have haven having he her here hers
    herself him himself his i if into isn its itself just ll m many me might much must my myself no
    nor ours ourselves please re s shall she should shouldn so some somebody someone something such
    t than their theirs them themselves then there these they those too ve very wasn weren whether
    while whom whose will would wouldn yet you your yours yourself
"""

IGNORABLE = frozenset(_IGNORABLE.split())
"""Not required even by a search for every word."""
ENGLISH = IGNORABLE | frozenset(_FUNCTION_WORDS.split())
