"""curl and json-server, which compresses, pages with `Link` and answers with `Location`."""

import json


def test_curl_stays_behind_the_proxy_and_the_record_is_readable(lab):
    posts = [{"id": id, "title": "long enough to be compressed " * 40} for id in (1, 2, 3)]
    (lab.folder / "db.json").write_text(json.dumps({"posts": posts}))
    upstream = lab.serve("json-server", "--quiet", "--host", "127.0.0.1", "--port", "{port}", "db.json")
    proxy = lab.listen("rest", "--run", "r", "--url", upstream)

    def curl(*arguments: str) -> tuple[dict, dict]:
        printed = lab.run("curl", "-sS", "--compressed", "-w", "\n--\n%{header_json}", *arguments).stdout
        body, headers = printed.split("\n--\n")
        return json.loads(body), json.loads(headers)

    page, headers = curl(f"{proxy}/posts?_page=1&_limit=2")
    assert (page, headers["content-encoding"]) == (posts[:2], ["gzip"])
    assert f"<{proxy}/posts?_page=2&_limit=2>" in headers["link"][0]
    created, headers = curl("--json", '{"title": "new"}', f"{proxy}/posts")
    assert headers["location"] == [f"{proxy}/posts/4"]
    curl("-X", "DELETE", f"{proxy}/posts/9")

    assert [(call["method"], call["name"], call["status"], call["result"]) for call in lab.calls("r")] == [
        ("GET", "/posts", "ok", page),
        ("POST", "/posts", "ok", created),
        ("DELETE", "/posts/9", "error", {}),
    ]
