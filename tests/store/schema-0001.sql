-- A store as the first schema held it. Every later version must open it whole. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE addresses (
	"key" TEXT NOT NULL, 
	item_id INTEGER NOT NULL, 
	CONSTRAINT pk_addresses PRIMARY KEY ("key"), 
	CONSTRAINT fk_addresses_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "addresses" VALUES('83eb0a429dd559b4e3e1a471895468bf',2);
INSERT INTO "addresses" VALUES('0bdca7cb9134a39dea77bde0fca6a43f',3);
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE articles (
	item_id INTEGER NOT NULL, 
	url TEXT NOT NULL, 
	title TEXT NOT NULL, 
	date TEXT NOT NULL, 
	source TEXT NOT NULL, 
	author TEXT NOT NULL, 
	text TEXT NOT NULL, 
	from_alert BOOLEAN NOT NULL, 
	CONSTRAINT pk_articles PRIMARY KEY (item_id), 
	CONSTRAINT fk_articles_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "articles" VALUES(2,'http://saltmere-echo.localhost:32911/news/plan-number-1-is-agreed','Plan number 1 is agreed','2027-01-02T13:42:46+00:00','Saltmere Echo','','Plan number 1 is agreed
Saltmere BID will spend £1,000 on the town centre, its board agreed this week.
New cheese stalls wardens came more the sold said the bread more stalls the more while wardens bright books the the to bright friday market.
More the market more came wardens wardens market shoppers would the bread see along lights awnings cheese that on while while bright more bread the.
Open flowers books cheese came flowers traders wardens sold and lights see quay the friday more came sold to and came the traders quay awnings.
Flowers and lights came awnings stalls to cheese wardens came bright see shoppers would to bright the sold bread books while bread to see more.',0);
INSERT INTO "articles" VALUES(3,'http://coast-gazette.localhost:32911/news/plan-number-2-is-agreed','Plan number 2 is agreed','2027-01-02T13:42:46+00:00','Coast Gazette','','Plan number 2 is agreed
Love Thornwick will spend £2,000 on the town centre, its board agreed this week.
Bright bright traders said bread while the open flowers flowers flowers new more and while awnings bright to more would traders the shoppers open friday.
Books to see wardens the on new came awnings the lights books sold while under stalls sold on awnings bright new stalls while shoppers to.
Came under came bread on books books shoppers see under while came market on quay lights under would under open bright quay came to the.
Flowers open market came under along said bread while under lights stalls traders the would wardens books that to cheese wardens market books more while.',0);
CREATE TABLE claims (
	run TEXT NOT NULL, 
	item_id INTEGER NOT NULL, 
	batch INTEGER NOT NULL, 
	CONSTRAINT pk_claims PRIMARY KEY (run, item_id), 
	CONSTRAINT fk_claims_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "claims" VALUES('run 1',2,0);
INSERT INTO "claims" VALUES('run 1',3,1);
INSERT INTO "claims" VALUES('run 2',4,0);
CREATE TABLE copies (
	item_id INTEGER NOT NULL, 
	post_id INTEGER NOT NULL, 
	CONSTRAINT pk_copies PRIMARY KEY (item_id), 
	CONSTRAINT fk_copies_item_id FOREIGN KEY(item_id) REFERENCES items (id), 
	CONSTRAINT fk_copies_post_id FOREIGN KEY(post_id) REFERENCES posts (id)
);
CREATE TABLE deliveries (
	post_id INTEGER NOT NULL, 
	tries INTEGER NOT NULL, 
	busy_until DATETIME, 
	remote_id BIGINT, 
	link TEXT, 
	CONSTRAINT pk_deliveries PRIMARY KEY (post_id), 
	CONSTRAINT fk_deliveries_post_id FOREIGN KEY(post_id) REFERENCES posts (id)
);
INSERT INTO "deliveries" VALUES(1,1,NULL,41,'https://example.org/?p=41');
CREATE TABLE domain_rules (
	suffix TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	CONSTRAINT pk_domain_rules PRIMARY KEY (suffix)
);
INSERT INTO "domain_rules" VALUES('spam.example','Spam');
CREATE TABLE entities (
	id TEXT NOT NULL, 
	name TEXT NOT NULL, 
	aliases JSON NOT NULL, 
	places JSON NOT NULL, 
	website TEXT NOT NULL, 
	forum TEXT NOT NULL, 
	term TEXT NOT NULL, 
	CONSTRAINT pk_entities PRIMARY KEY (id)
);
INSERT INTO "entities" VALUES('saltmere-bid','Saltmere BID','[]','["Saltmere"]','','','');
INSERT INTO "entities" VALUES('wrenford-together','Wrenford Together','["Wrenford BID"]','["Wrenford"]','','','');
INSERT INTO "entities" VALUES('castle-quarter-bid','Castle Quarter BID','[]','["Castle Quarter", "Eastbrook"]','','','');
INSERT INTO "entities" VALUES('eastbrook-riverside-bid','Eastbrook Riverside BID','["Riverside BID"]','["Riverside", "Eastbrook"]','','','');
INSERT INTO "entities" VALUES('love-thornwick','Love Thornwick','["Thornwick BID"]','["Thornwick"]','','','');
INSERT INTO "entities" VALUES('kelderby-business-park-bid','Kelderby Business Park BID','[]','["Kelderby"]','','','');
CREATE TABLE filings (
	item_id INTEGER NOT NULL, 
	entity_id TEXT NOT NULL, 
	rank INTEGER NOT NULL, 
	CONSTRAINT pk_filings PRIMARY KEY (item_id, entity_id), 
	CONSTRAINT fk_filings_entity_id FOREIGN KEY(entity_id) REFERENCES entities (id), 
	CONSTRAINT fk_filings_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "filings" VALUES(2,'saltmere-bid',0);
CREATE TABLE forums (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	name TEXT NOT NULL, 
	CONSTRAINT pk_forums PRIMARY KEY (id), 
	CONSTRAINT uq_forums_key UNIQUE ("key")
);
INSERT INTO "forums" VALUES(1,'press clippings','Press clippings');
CREATE TABLE history (
	id INTEGER NOT NULL, 
	item_id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	stage TEXT NOT NULL, 
	state TEXT NOT NULL, 
	note TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	CONSTRAINT pk_history PRIMARY KEY (id), 
	CONSTRAINT fk_history_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "history" VALUES(1,1,'2027-01-02 13:42:46.343086','intake','pending','Stored.','command line');
INSERT INTO "history" VALUES(2,2,'2027-01-02 13:42:46.602397','intake','pending','Came from mail 1.','command line');
INSERT INTO "history" VALUES(3,3,'2027-01-02 13:42:46.603396','intake','pending','Came from mail 1.','command line');
INSERT INTO "history" VALUES(4,1,'2027-01-02 13:42:46.608075','read','read','The parser google_alerts found 2 links (2 new).','command line');
INSERT INTO "history" VALUES(5,2,'2027-01-02 13:42:46.648565','fetch','pending','Fetched and stored 1 kB.','command line');
INSERT INTO "history" VALUES(6,2,'2027-01-02 13:42:46.916897','parse','pending','Read “Plan number 1 is agreed” (Saltmere Echo, 2027-01-02, 119 words), by the parser article.','command line');
INSERT INTO "history" VALUES(7,2,'2027-01-02 13:42:46.952158','match','pending','Filed under Saltmere BID. It speaks of “BID”. Saltmere BID is named as “Saltmere BID”.','command line');
INSERT INTO "history" VALUES(8,2,'2027-01-02 13:42:46.980123','publish','published','Posted in the forum “Press clippings”.','command line');
INSERT INTO "history" VALUES(9,3,'2027-01-02 13:42:47.064237','fetch','pending','Fetched and stored 1 kB.','command line');
INSERT INTO "history" VALUES(10,3,'2027-01-02 13:42:47.148602','parse','pending','Read “Plan number 2 is agreed” (Coast Gazette, 2027-01-02, 119 words), by the parser article.','command line');
INSERT INTO "history" VALUES(11,3,'2027-01-02 13:42:47.200271','match','held','It has what may be a name, but nothing on Business Improvement Districts. Likeliest first: Love Thornwick is named as “Love Thornwick”.','command line');
INSERT INTO "history" VALUES(12,4,'2027-01-02 13:42:47.212328','intake','pending','Came from a test.','command line');
INSERT INTO "history" VALUES(13,4,'2027-01-02 13:42:47.290791','fetch','held','paper.localhost answered 404 Not Found, so there is no page to link to.','command line');
CREATE TABLE items (
	id INTEGER NOT NULL, 
	kind TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	label TEXT NOT NULL, 
	name TEXT NOT NULL, 
	parent_id INTEGER, 
	arrived_at DATETIME NOT NULL, 
	archival BOOLEAN NOT NULL, 
	original TEXT, 
	facts JSON NOT NULL, 
	stage TEXT NOT NULL, 
	state TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	due_at DATETIME, 
	announced_at DATETIME, 
	claimed_by TEXT, 
	claimed_at DATETIME, 
	failing_since DATETIME, 
	CONSTRAINT pk_items PRIMARY KEY (id), 
	CONSTRAINT fk_items_parent_id FOREIGN KEY(parent_id) REFERENCES items (id), 
	CONSTRAINT uq_items_key_kind UNIQUE ("key", kind)
);
INSERT INTO "items" VALUES(1,'mail','f556d574f2b0ce5160a166713f7f38b4f3dcded7b9780f28a8a9e9c59ecb5a71','googlealerts-noreply@google.com','Google Alert - business improvement district',NULL,'2027-01-02 13:42:46.342372',0,'f556d574f2b0ce5160a166713f7f38b4f3dcded7b9780f28a8a9e9c59ecb5a71','{}','read','read','The parser google_alerts found 2 links (2 new).',NULL,NULL,NULL,'2027-01-02 13:42:46.377808',NULL);
INSERT INTO "items" VALUES(2,'link','83eb0a429dd559b4e3e1a471895468bf','saltmere-echo.localhost','http://saltmere-echo.localhost:32911/news/plan-number-1-is-agreed',1,'2027-01-02 13:42:46.342372',0,'6aa78ace1bfdee661a2aef42b968d6010e1b9d2eda5fb8b2c6d10c7f09f3dc06','{"alert": {"url": "http://saltmere-echo.localhost:32911/news/plan-number-1-is-agreed", "title": "Plan number 1 is agreed", "publisher": "Saltmere Echo", "snippet": "Saltmere BID will spend \u00a31,000 on the town centre, its board agreed this week."}, "page": {"url": "http://saltmere-echo.localhost:32911/news/plan-number-1-is-agreed", "content_type": "text/html"}, "suggestions": []}','publish','published','Posted in the forum “Press clippings”.',NULL,NULL,NULL,'2027-01-02 13:42:46.613785',NULL);
INSERT INTO "items" VALUES(3,'link','0bdca7cb9134a39dea77bde0fca6a43f','coast-gazette.localhost','http://coast-gazette.localhost:32911/news/plan-number-2-is-agreed',1,'2027-01-02 13:42:46.342372',0,'c4f8edab78704b61d661dbde955dfc119ee31e7fa1948c50cfb46643b9435fb1','{"alert": {"url": "http://coast-gazette.localhost:32911/news/plan-number-2-is-agreed", "title": "Plan number 2 is agreed", "publisher": "Coast Gazette", "snippet": "Love Thornwick will spend \u00a32,000 on the town centre, its board agreed this week."}, "page": {"url": "http://coast-gazette.localhost:32911/news/plan-number-2-is-agreed", "content_type": "text/html"}, "suggestions": ["love-thornwick"]}','match','held','It has what may be a name, but nothing on Business Improvement Districts. Likeliest first: Love Thornwick is named as “Love Thornwick”.',NULL,NULL,NULL,'2027-01-02 13:42:46.613785',NULL);
INSERT INTO "items" VALUES(4,'link','09d26a20aa11bc780e83fa4947b1fc4f','paper.localhost','http://paper.localhost:32911/gone',NULL,'2027-01-02 13:42:47.207308',0,NULL,'{"alert": {"url": "http://paper.localhost:32911/gone", "title": "", "publisher": "", "snippet": ""}}','fetch','held','paper.localhost answered 404 Not Found, so there is no page to link to.',NULL,NULL,NULL,'2027-01-02 13:42:47.241711',NULL);
CREATE TABLE marks (
	name TEXT NOT NULL, 
	value JSON NOT NULL, 
	CONSTRAINT pk_marks PRIMARY KEY (name)
);
INSERT INTO "marks" VALUES('register changed','"2027-01-02T13:42:46.324104+00:00"');
CREATE TABLE posts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	item_id INTEGER NOT NULL, 
	forum_id INTEGER NOT NULL, 
	title TEXT NOT NULL, 
	html TEXT NOT NULL, 
	posted_at DATETIME NOT NULL, 
	archival BOOLEAN NOT NULL, 
	CONSTRAINT fk_posts_forum_id FOREIGN KEY(forum_id) REFERENCES forums (id), 
	CONSTRAINT fk_posts_item_id FOREIGN KEY(item_id) REFERENCES items (id), 
	CONSTRAINT uq_posts_item_id UNIQUE (item_id)
);
INSERT INTO "posts" VALUES(1,2,1,'Plan number 1 is agreed','<blockquote><p>Saltmere BID will spend £1,000 on the town centre, its board agreed this week. New cheese stalls wardens came more the sold said the bread more stalls the more while wardens bright books the the to bright friday market.</p></blockquote>
<p>Saltmere Echo · 2 January 2027<br><a href="http://saltmere-echo.localhost:32911/news/plan-number-1-is-agreed">Read the full story</a></p>','2027-01-02 13:42:46.342372',0);
CREATE TABLE robots (
	origin TEXT NOT NULL, 
	rules TEXT NOT NULL, 
	fetched_at DATETIME NOT NULL, 
	CONSTRAINT pk_robots PRIMARY KEY (origin)
);
INSERT INTO "robots" VALUES('http://saltmere-echo.localhost:32911','','2027-01-02 13:42:46.628947');
INSERT INTO "robots" VALUES('http://coast-gazette.localhost:32911','','2027-01-02 13:42:47.016559');
INSERT INTO "robots" VALUES('http://paper.localhost:32911','','2027-01-02 13:42:47.275705');
CREATE TABLE site_turns (
	site TEXT NOT NULL, 
	next_at DOUBLE NOT NULL, 
	CONSTRAINT pk_site_turns PRIMARY KEY (site)
);
INSERT INTO "site_turns" VALUES('saltmere-echo.localhost',1.798897366621332407e+09);
INSERT INTO "site_turns" VALUES('coast-gazette.localhost',1.7988973669968893528e+09);
INSERT INTO "site_turns" VALUES('paper.localhost',1.79889736725896883011e+09);
CREATE TABLE story_marks (
	mark BIGINT NOT NULL, 
	item_id INTEGER NOT NULL, 
	CONSTRAINT pk_story_marks PRIMARY KEY (mark, item_id), 
	CONSTRAINT fk_story_marks_item_id FOREIGN KEY(item_id) REFERENCES items (id)
);
INSERT INTO "story_marks" VALUES(313462389982656,2);
INSERT INTO "story_marks" VALUES(1301412433954967,2);
INSERT INTO "story_marks" VALUES(1813497489784730,2);
INSERT INTO "story_marks" VALUES(2064635237355410,2);
INSERT INTO "story_marks" VALUES(2532223149510580,2);
INSERT INTO "story_marks" VALUES(3024974457522780,2);
INSERT INTO "story_marks" VALUES(3627629007210175,2);
INSERT INTO "story_marks" VALUES(3778401882401407,2);
INSERT INTO "story_marks" VALUES(6980808481605490,2);
INSERT INTO "story_marks" VALUES(7315173911746288,2);
INSERT INTO "story_marks" VALUES(8288714134470152,2);
INSERT INTO "story_marks" VALUES(8289704913545831,2);
INSERT INTO "story_marks" VALUES(8954338136089123,2);
INSERT INTO "story_marks" VALUES(9394480725591101,2);
INSERT INTO "story_marks" VALUES(9948895935395038,2);
INSERT INTO "story_marks" VALUES(9971075554925991,2);
CREATE INDEX ix_items_kind_due_at ON items (kind, due_at);
CREATE INDEX ix_items_parent_id ON items (parent_id);
CREATE INDEX ix_items_state_kind ON items (state, kind);
CREATE INDEX ix_filings_entity_id ON filings (entity_id);
CREATE INDEX ix_history_item_id ON history (item_id);
CREATE INDEX ix_posts_forum_id ON posts (forum_id);
CREATE INDEX ix_copies_post_id ON copies (post_id);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('posts',1);
COMMIT;
