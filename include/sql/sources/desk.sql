-- Nightdesk's own forums, as a source for the digest. docs/digest.md describes each query.
-- Everyone may read these forums, so there is no `access`.

-- name: forums
SELECT id, 0 AS parent_id, name, 0 AS locked, NULL AS url FROM forums ORDER BY id;

-- name: last_post_before
SELECT max(id) FROM posts WHERE added_at < :moment_at;

-- name: posts_during
SELECT id FROM posts WHERE added_at >= :start_at AND added_at < :end_at;

-- name: states_between
SELECT id, 1 AS visible, archival FROM posts WHERE id BETWEEN :first AND :last;

-- name: visible_posts
SELECT id, forum_id, length(html) AS version FROM posts WHERE id IN :ids;

-- name: posts
SELECT posts.id, posts.id AS topic_id, posts.title AS topic, '' AS author, 'html' AS markup,
       posts.html AS body, articles.url
FROM posts
LEFT JOIN articles ON articles.item_id = posts.item_id
WHERE posts.id IN :ids
ORDER BY posts.id;

-- name: stats
SELECT NULL AS total_views, count(*) AS new_members
FROM readers
WHERE joined_at >= :start_at AND joined_at < :end_at;
