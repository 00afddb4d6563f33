"""A block's field labels, as `split_field` spells them."""

from knowq.text.markdown import without_comment

OPERATIONS = ("create", "amend", "update")
BODY_LABELS = ("payload", "content")
ROUTING_LABELS = frozenset({"operation", "idempotencykey", "targetvault", "targetvaulttype"})
STEERING_LABELS = ROUTING_LABELS | {"knowledgeid", "queuestatus"}
KNOWN_LABELS = STEERING_LABELS | {
    *BODY_LABELS,
    *("category", "source", "intent", "semantickey", "vaultdeltaaction"),
    *("payloadencoding", "allowsecret", "sendanyway", "markeddone", "previouskey"),
}


def names_operation(label: str, value: str) -> bool:
    return label == "operation" and without_comment(value).lower() in OPERATIONS
