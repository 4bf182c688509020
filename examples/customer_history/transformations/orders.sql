CREATE STREAMING TABLE orders AS
SELECT * FROM STREAM read_files('orders/', format => 'csv', header => true,
    schema => 'order_id INT, customer_id INT, ordered_at TIMESTAMP, amount DECIMAL(9, 2)');

-- A materialized view, so that a change that comes late corrects the orders that it bears on.
CREATE MATERIALIZED VIEW orders_with_tier AS
SELECT o.*, c.name, c.tier
FROM orders o
LEFT ASOF JOIN customers c
    MATCH_CONDITION (o.ordered_at >= c.__START_AT)
    ON o.customer_id = c.id AND (c.__END_AT IS NULL OR o.ordered_at < c.__END_AT);
