import pytest

from nightdesk.net import urls


@pytest.mark.parametrize(
    "spelling",
    [
        "http://example.com/café?a=1&b=2",
        "HTTPS://WWW.Example.com:443/caf%C3%A9/?b=2&a=1#comments",
        "https://example.com./café?a=1&utm_source=x&b=2&fbclid=y&ref=rss",
    ],
)
def test_spellings_of_one_address_share_a_key(spelling):
    assert urls.key_of(spelling) == urls.key_of("https://example.com/café?a=1&b=2")


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("/watch?v=a", "/watch?v=b"),
        ("/n?id=1", "/n?id=2"),
        ("/A", "/a"),
        ("/#/1", "/#/2"),
        (":81/", "/"),
    ],
)
def test_different_pages_keep_different_keys(one, other):
    assert urls.key_of(f"http://example.com{one}") != urls.key_of(f"http://example.com{other}")


@pytest.mark.parametrize(
    ("url", "control"),
    [
        ("https://www.google.com/alerts/remove?s=1", True),
        ("https://www.google.co.uk/alerts/share?ru=https://example.com/story", True),
        ("https://scholar.google.de/scholar_alerts?view_op=cancel_alert_options", True),
        ("https://www.facebook.com/sharer/sharer.php?u=x", True),
        ("https://list.example.com/unsubscribe/abc", True),
        ("https://example.com/lists/?action=unsubscribe&id=4", True),
        ("https://example.com/how-to-unsubscribe-from-anything", False),
        ("https://example.com/alerts/remove", False),
        ("https://sites.google.com/view/saltmere-bid", False),
    ],
)
def test_control_links(url, control):
    assert urls.is_control(url) is control


def test_a_site_is_its_registered_domain():
    assert urls.site_of("https://www.news.example.co.uk/a") == "example.co.uk"
    assert urls.site_of("https://someone.blogspot.com/a") == "someone.blogspot.com"
