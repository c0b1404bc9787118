"""The sender's declarations."""

from activities.delivery import doubts
from activities.delivery.sender import DeliveryActivities
from activities.feature import Feature

FEATURE = Feature(
    order=95, activities=[DeliveryActivities], callbacks=[doubts.SEND_AGAIN], status=doubts.status
)
