-- name: coverage
-- Each outlet's appearance of each posted story, once for each entity that it is filed under.
SELECT posts.id AS story, articles.item_id AS article, entities.id AS entity_id,
       entities.name AS entity, articles.source, substr(articles.date, 1, 7) AS month,
       posts.posted_at
FROM (
    SELECT id AS post_id, item_id FROM posts
    UNION ALL
    SELECT post_id, item_id FROM copies
) AS appearances
JOIN posts ON posts.id = appearances.post_id
JOIN articles ON articles.item_id = appearances.item_id
LEFT JOIN filings ON filings.item_id = posts.item_id
LEFT JOIN entities ON entities.id = filings.entity_id
WHERE NOT posts.withdrawn;
