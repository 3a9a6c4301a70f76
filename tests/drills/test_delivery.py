from nightdesk.clock import now
from nightdesk.outcomes import Fault
from nightdesk.publish.wordpress import WordPress
from tests.newsroom import story


def test_a_post_that_wordpress_died_on_is_filed_and_not_sent_again(desk, web, site, monkeypatch):
    def save_and_die(self, fields):
        create(self, fields | {"categories": []})
        raise Fault("No answer.")

    create = WordPress.create
    desk.connect("wordpress", site.uri(), wordpress__status="publish")
    with monkeypatch.context() as patch:
        patch.setattr(WordPress, "create", save_and_die)
        desk.change(desk.clip(web.serve_story(story(1))), due_at=now())
    desk.run()
    assert [site.terms(post) for post in site.posts()] == [["Saltmere BID"]]
