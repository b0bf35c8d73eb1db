"""The exports of shops and of data sets that `init` knows."""

from dataclasses import replace

from tailrace.formats.files.exports import Export

_SNOWPLOW = "com_snowplowanalytics_snowplow"
# BigQuery's loader ends these names with a whole version.
_PRODUCTS = [f"contexts_{_SNOWPLOW}_ecommerce_product_1{version}" for version in ("", "_0_0")]
_ACTIONS = [
    f"unstruct_event_{_SNOWPLOW}_ecommerce_snowplow_ecommerce_action_1{version}.type" for version in ("", "_0_0")
]
_USERS, _TIMES = ["user_id", "domain_userid", "network_userid"], ["derived_tstamp", "collector_tstamp"]
_SNOWPLOW_MARKS = ["domain_userid|network_userid", "collector_tstamp|derived_tstamp"]

_SNOWPLOW_ORDERS = Export(
    "Snowplow",
    _SNOWPLOW_MARKS,
    {
        "user": _USERS,
        "item": ["ti_sku", f"unstruct_event_{_SNOWPLOW}_add_to_cart_1.sku"],
        "action": ["event_name", "event"],
        "time": _TIMES,
    },
    always=_USERS[:2],
    sort="event_name|event",
    # The places of these among the 131 columns of an enriched event.
    first_line=r"([^\t]*\t){3}\d{4}-\d\d-\d\d [^\t]*(\t[^\t]*){127}",
    columns={
        "collector_tstamp": 4,
        "event": 6,
        "user_id": 13,
        "domain_userid": 16,
        "network_userid": 18,
        "se_action": 55,
        "se_label": 56,
        "ti_sku": 69,
        "derived_tstamp": 125,
        "event_name": 127,
    },
)

EXPORTS = [
    Export(
        "Google Analytics 4",
        ["user_pseudo_id", "event_name", "event_timestamp"],
        {
            "user": ["user_pseudo_id", "user_id"],
            "item": ["items.item_id", "item_id", "items.item_name", "item_name"],
            "action": ["event_name"],
            "time": ["event_timestamp"],
        },
        sort="event_name",
        usual=["view_item", "add_to_wishlist", "add_to_cart", "purchase"],
        unwanted=[
            *("view_item_list", "view_promotion", "view_cart", "remove_from_cart", "refund"),
            *("begin_checkout", "add_shipping_info", "add_payment_info"),
        ],
    ),
    Export(
        "Segment",
        ["anonymousId|messageId", "event"],
        {
            "user": ["userId", "anonymousId"],
            "item": [
                f"{within}{name}"
                for name in ("product_id", "productId", "sku")
                for within in ("properties.", "properties.products.", "", "products.")
            ],
            "action": ["event"],
            "time": ["timestamp", "originalTimestamp", "receivedAt"],
        },
        always=["userId", "anonymousId"],
        sort="event",
        usual=["Product Viewed", "Product Clicked", "Product Added", "Product Added to Wishlist", "Order Completed"],
        unwanted=[
            *("Product List Viewed", "Product List Filtered", "Product Removed", "Product Removed from Wishlist"),
            *("Cart Viewed", "Checkout Started", "Order Updated", "Order Refunded", "Order Cancelled"),
        ],
    ),
    Export(
        "Snowplow",
        _SNOWPLOW_MARKS,
        {"user": _USERS, "item": [f"{each}.id" for each in _PRODUCTS], "action": _ACTIONS, "time": _TIMES},
        always=_USERS[:2],
        sort="|".join(_ACTIONS),
        usual=["product_view", "list_click", "add_to_cart", "transaction"],
        unwanted=["list_view", "remove_from_cart", "checkout_step", "refund", "trns_error"],
    ),
    _SNOWPLOW_ORDERS,
    replace(
        _SNOWPLOW_ORDERS,
        fields={"user": _USERS, "item": ["se_label"], "action": ["se_action"], "time": _TIMES},
        sort="se_action",
        unwanted=["remove", "remove_from_basket", "remove_from_cart", "remove_from_wishlist", "refund"],
        note="The label of a structured event is taken for the item. Check this.",
    ),
    Export(
        "RecBole",
        ["user_id:token|session_id:token", "item_id:token"],
        {"user": ["user_id:token", "session_id:token"], "item": ["item_id:token"], "time": ["timestamp:float"]},
        sort="label:float",
        unwanted=["0", "0.0"],
    ),
    Export(
        "Shopify",
        ["line_items", "customer", "created_at"],
        # Its `user_id` is the member of staff.
        {"user": ["customer.id"], "item": ["line_items.product_id", "line_items.sku"], "time": ["created_at"]},
    ),
    Export(
        "Metarank",
        ["event", "id", "timestamp", "ranking"],
        {"user": ["user", "session"], "item": ["item"], "action": ["type"], "time": ["timestamp"]},
        sort="event",
        unwanted=["item", "user", "ranking"],
    ),
    Export(
        "MovieLens",
        [],
        {"user": ["user"], "item": ["item"], "time": ["time"]},
        note="It has no header, so the order of its columns is a guess. Check this.",
        first_line=r"\d+(::|\t|,)\d+\1\d\d?(\.\d)?\1\d{9,10}",
        columns=["user", "item", "rating", "time"],
    ),
]
