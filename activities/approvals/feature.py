"""The approval's declarations."""

from activities.approvals import cards
from activities.approvals.steps import ApprovalActivities
from activities.feature import Feature

FEATURE = Feature(
    order=92,
    activities=[ApprovalActivities],
    callbacks=[cards.APPROVE, cards.REJECT, cards.CHECK_AGAIN],
    status=cards.status,
)
