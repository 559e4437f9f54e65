"""Stand-ins for YouTube, Bilibili and plain file servers, for the real extractors to run against.

One loopback server plays them all. Vidence reaches it as its proxy, and trusts its certificate through
SSL_CERT_FILE, so the product runs unchanged, in any process. The server forwards nothing anywhere.
"""

import json
import os
import re
import time
from dataclasses import dataclass, field
from pathlib import Path

import certifi
import trustme
from loopback import Answer, Server

HOSTS = [
    "*.youtube.com",
    "*.googlevideo.com",
    "*.bilibili.com",
    "*.live.bilibili.com",
    "*.hdslb.com",
    "*.bilivideo.com",
    "b23.tv",
]


@dataclass
class Upload:
    """One video, or one part of one. Captions are by language tag, each a list of start, end and text."""

    title: str = "Why the Sea Rises"
    seconds: float = 60
    pictures: dict = field(default_factory=dict)
    """Files by (width, height, fps)."""
    sounds: dict = field(default_factory=dict)
    """Files by language; the first is the original."""
    uploaded: dict = field(default_factory=dict)
    automatic: dict = field(default_factory=dict)
    description: str = ""
    chapters: list = field(default_factory=list)
    comments: list | str = field(default_factory=list)
    """Each is its text and likes; or "closed"."""
    danmaku: list = field(default_factory=list)
    playability: dict | None = None
    captions_need: str | None = None
    """"token" on YouTube, "login" on Bilibili."""


class Sites(Server):
    def __init__(self, folder):
        authority = trustme.CA()
        super().__init__(authority.issue_cert(*HOSTS))
        self.certificate = Path(folder, "authority.pem")
        # The usual authorities stay, since a test may be the first to download a model.
        usual = Path(os.environ.get("SSL_CERT_FILE") or certifi.where())
        self.certificate.write_bytes(authority.cert_pem.bytes() + usual.read_bytes())
        self.youtube, self.playlists = {}, {}
        self.bilibili, self.spaces, self.short_links = {}, {}, {}
        self.files = {}
        """What the server holds at its own address, by path: bytes, a file, an Answer, or a function for one."""
        self.faults = []
        """Each is a function of a request that may give an Answer in place of the usual one."""
        self.signature = "first"
        """Media addresses with any other have expired."""
        self.ranges = True
        self.delay_seconds = 0
        self._media = {}

    @property
    def media_bytes(self):
        return sum(size for path, size in self.sent.items() if path.startswith("/media/"))

    def fail(self, path, status, when=lambda request: True):
        self.faults.append(lambda request: Answer("", status) if path in request.path and when(request) else None)

    def answer(self, request):
        for fault in self.faults:
            if answer := fault(request):
                return answer
        if request.path.startswith("/media/"):
            return self._serve_media(request)
        if request.host.endswith("youtube.com"):
            return self._youtube(request)
        if request.host == "b23.tv":
            target = self.short_links.get(request.path)
            return Answer("", 302, {"Location": target}) if target else Answer({"code": -404})
        if request.host.endswith(("bilibili.com", "hdslb.com")):
            return self._bilibili(request)
        found = self.files.get(request.path, Answer("", 404))
        found = found(request) if callable(found) else found
        return found if isinstance(found, Answer) else self._ranged(request, found)

    def _address(self, host, file):
        name = f"/media/{file.parent.name}-{file.name}"
        self._media[name] = file
        return f"https://{host}{name}?signature=SIGNED-{self.signature}"

    def _serve_media(self, request):
        time.sleep(self.delay_seconds)
        if request.query.get("signature") != f"SIGNED-{self.signature}":
            return Answer("", 403)
        if "bilivideo" in request.host:
            bounds = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
            from_the_site = request.headers.get("referer", "").startswith("https://www.bilibili.com/")
            if not (from_the_site and bounds and int(bounds[2]) - int(bounds[1]) < 10 << 20):
                return Answer("", 403)
        return self._ranged(request, self._media[request.path])

    def _ranged(self, request, source):
        content = source.read_bytes() if isinstance(source, Path) else source
        kind = {"Content-Type": "application/vnd.apple.mpegurl" if request.path.endswith("m3u8") else "video/mp4"}
        bounds = re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("range", ""))
        if not (bounds and self.ranges):
            return Answer(content, 200, kind)
        first, last = int(bounds[1]), min(int(bounds[2] or len(content)), len(content) - 1)
        return Answer(content[first : last + 1], 206, kind | {"Content-Range": f"bytes {first}-{last}/{len(content)}"})

    # YouTube

    def _youtube(self, request):
        asked = json.loads(request.body) if request.body else {}
        if request.path.startswith("/embed/"):
            client = {"clientName": "WEB_EMBEDDED_PLAYER", "clientVersion": "1.20260101.00.00"}
            return Answer(f"<script>ytcfg.set({json.dumps({'INNERTUBE_CONTEXT': {'client': client}})});</script>")
        if request.path == "/watch":
            return Answer(_youtube_page(self._watch_data(request.query["v"])))
        if request.path == "/youtubei/v1/player":
            return Answer(self._player(asked["videoId"]))
        if request.path == "/youtubei/v1/next":
            return Answer(
                self._comments(asked["continuation"]) if "continuation" in asked else self._watch_data(asked["videoId"])
            )
        if request.path == "/api/timedtext":
            upload, query = self.youtube[request.query["v"]], request.query
            cues = (upload.automatic if query.get("kind") else upload.uploaded)[query["lang"]]
            prefix = f"({query['tlang']}) " if "tlang" in query else ""
            events = [
                {"tStartMs": a * 1000, "dDurationMs": (b - a) * 1000, "segs": [{"utf8": prefix + text}]}
                for a, b, text in cues
            ]
            return Answer({"events": events})
        name = request.query.get("list") or asked.get("browseId", "").removeprefix("VL") or request.path.split("/")[1]
        if name in self.playlists:
            return Answer(self._listing(name) if asked else _youtube_page(self._listing(name)))
        return Answer("", 404)

    def _player(self, name):
        upload = self.youtube.get(name) or Upload(playability={"status": "ERROR", "reason": "Video unavailable"})
        details = {
            "videoId": name,
            "title": upload.title,
            "lengthSeconds": str(round(upload.seconds)),
            "author": "Tide School",
            "shortDescription": upload.description,
        }
        if upload.playability:
            return {"playabilityStatus": upload.playability, "videoDetails": details}
        common = {"approxDurationMs": str(int(upload.seconds * 1000)), "averageBitrate": 64_000}
        formats = [
            common | {"itag": 133 + number, "url": self._address("r1.googlevideo.com", file), "mimeType": 'video/mp4; codecs="avc1.4d401f"', "width": width, "height": height, "fps": fps, "quality": "medium"}
            for number, ((width, height, fps), file) in enumerate(upload.pictures.items())
        ]  # fmt: skip
        for number, (language, file) in enumerate(upload.sounds.items()):
            # As for a viewer abroad, the last dub is the default.
            track = {
                "id": f"{language}.{number}",
                "displayName": language + " original" * (not number),
                "audioIsDefault": number == len(upload.sounds) - 1,
            }
            formats.append(
                common
                | {
                    "itag": 140,
                    "url": self._address("r1.googlevideo.com", file),
                    "mimeType": 'audio/mp4; codecs="mp4a.40.2"',
                    "audioQuality": "AUDIO_QUALITY_MEDIUM",
                    "audioTrack": track,
                }
            )
        base = f"https://www.youtube.com/api/timedtext?v={name}" + "&exp=xpe" * (upload.captions_need == "token")
        tracks = [{"baseUrl": f"{base}&lang={tag}", "vssId": f".{tag}", "languageCode": tag} for tag in upload.uploaded]
        tracks += [
            {"baseUrl": f"{base}&lang={tag}&kind=asr", "vssId": f"a.{tag}", "languageCode": tag, "kind": "asr"}
            for tag in reversed(upload.automatic)
        ]
        languages = [{"languageCode": tag, "languageName": {"simpleText": tag}} for tag in ("de", "en", "zh-Hans")]
        listed = [track | {"name": {"simpleText": track["languageCode"]}, "isTranslatable": True} for track in tracks]
        return {
            "playabilityStatus": {"status": "OK"},
            "videoDetails": details,
            "microformat": {
                "playerMicroformatRenderer": {
                    "uploadDate": "2026-03-01T10:00:00+00:00",
                    "ownerProfileUrl": "http://www.youtube.com/@tides",
                    "externalChannelId": "UC" + "a" * 22,
                }
            },
            "streamingData": {"adaptiveFormats": formats},
            "captions": {
                "playerCaptionsTracklistRenderer": {"captionTracks": listed, "translationLanguages": languages}
            },
        }

    def _watch_data(self, name):
        closed = name in self.youtube and self.youtube[name].comments == "closed"
        section = (
            {"messageRenderer": {"text": {"runs": [{"text": "Comments are turned off."}]}}}
            if closed
            else {"continuationItemRenderer": _continuing(f"header {name}")}
        )
        contents = [{"itemSectionRenderer": {"sectionIdentifier": "comment-item-section", "contents": [section]}}]
        contents.append(
            {"videoSecondaryInfoRenderer": {"owner": {"videoOwnerRenderer": {"title": {"simpleText": "Tide School"}}}}}
        )
        return {"contents": {"twoColumnWatchNextResults": {"results": {"results": {"contents": contents}}}}}

    def _comments(self, token):
        what, _, name = token.partition(" ")
        comments, items = self.youtube[name].comments if name else [], []
        if what == "header":
            orders = [
                {"serviceEndpoint": _continuing(f"{order} {name}")["continuationEndpoint"]} for order in ("top", "new")
            ]
            items = [
                {
                    "commentsHeaderRenderer": {
                        "countText": {"simpleText": str(len(comments))},
                        "sortMenu": {"sortFilterSubMenuRenderer": {"subMenuItems": orders}},
                    }
                }
            ]
        elif what == "top":
            for number, (text, likes) in enumerate(comments):
                comment = {
                    "commentId": f"c{number}",
                    "contentText": {"simpleText": text},
                    "voteCount": {"simpleText": str(likes)},
                    "authorText": {"simpleText": f"@viewer{number}"},
                }
                items.append({"commentThreadRenderer": {"comment": {"commentRenderer": comment}}})
        return {"onResponseReceivedEndpoints": [{"reloadContinuationItemsCommand": {"continuationItems": items}}]}

    def _listing(self, name):
        title, members = self.playlists[name]
        videos = [
            {"playlistVideoRenderer": {"videoId": one, "title": {"simpleText": self.youtube.get(one, Upload()).title}}}
            for one in members
        ]
        content = {
            "sectionListRenderer": {
                "contents": [
                    {"itemSectionRenderer": {"contents": [{"playlistVideoListRenderer": {"contents": videos}}]}}
                ]
            }
        }
        tab = {"selected": True, "content": content} | ({"title": "Videos"} if name[0] == "@" else {})
        about = (
            {"channelMetadataRenderer": {"title": title, "externalId": "UC" + "a" * 22}}
            if name[0] == "@"
            else {"playlistMetadataRenderer": {"title": title}}
        )
        return {"contents": {"twoColumnBrowseResultsRenderer": {"tabs": [{"tabRenderer": tab}]}}, "metadata": about}

    # Bilibili. A video's aid is its place in `bilibili`, and a part's cid is a hundred times that plus its number.

    def _bilibili(self, request):
        path, query, names = request.path, request.query, ["", *self.bilibili]
        if page := re.fullmatch(r"/video/(BV\w+)/?", path):
            state = {"error": {"trueCode": -404}}
            if page[1] in self.bilibili:
                aid, parts = names.index(page[1]), self.bilibili[page[1]]
                data = {
                    "bvid": page[1],
                    "aid": aid,
                    "cid": aid * 100 + 1,
                    "title": parts[0].title,
                    "desc": parts[0].description,
                    "pubdate": 1772359200,
                    "pages": self._parts(page[1]),
                }
                state = {"videoData": data, "upData": {"name": "潮汐课堂"}}
            return Answer(f"<script>window.__INITIAL_STATE__={json.dumps(state)};</script>")
        if path == "/x/web-interface/nav":
            return Answer(
                {
                    "data": {
                        "wbi_img": {
                            "img_url": f"https://i0.hdslb.com/{'a' * 32}.png",
                            "sub_url": f"https://i0.hdslb.com/{'b' * 32}.png",
                        }
                    }
                }
            )
        if path == "/x/player/pagelist":
            return Answer({"code": 0, "data": self._parts(query["bvid"])})
        if path == "/x/space/wbi/arc/search":
            listed = [{"bvid": name} for name in self.spaces[query["mid"]]]
            return Answer({"code": 0, "data": {"page": {"ps": 30, "count": len(listed)}, "list": {"vlist": listed}}})
        if path == "/x/v2/reply":
            comments = self.bilibili[names[int(query["oid"])]][0].comments
            if comments == "closed":
                return Answer({"code": 12002, "message": "评论区已关闭"})
            replies = [
                {
                    "like": likes,
                    "member": {"uname": f"观众{n}"},
                    "content": {"message": text},
                    "replies": [{"content": {"message": "回复"}}],
                }
                for n, (text, likes) in enumerate(comments)
            ]
            return Answer({"code": 0, "data": {"replies": replies[: int(query["ps"])] or None}})
        # As the site does, a part that does not exist is answered with the first.
        cid = int(
            next(
                filter(str.isdigit, [query.get("cid", ""), Path(path).stem]),
                names.index(query.get("bvid", "")) * 100 + 1,
            )
        )
        upload = self.bilibili[names[cid // 100]][cid % 100 - 1]
        tracks = upload.uploaded | {f"ai-{tag}": cues for tag, cues in upload.automatic.items()}
        if path == "/x/player/wbi/playurl":
            video = [
                {
                    "id": 16 + n,
                    "baseUrl": self._address("cn.bilivideo.com", file),
                    "mimeType": "video/mp4",
                    "codecs": "avc1.64001F",
                    "width": w,
                    "height": h,
                    "frameRate": str(fps),
                }
                for n, ((w, h, fps), file) in enumerate(upload.pictures.items())
            ]
            audio = [
                {
                    "id": 30216,
                    "baseUrl": self._address("cn.bilivideo.com", file),
                    "mimeType": "audio/mp4",
                    "codecs": "mp4a.40.2",
                    "bandwidth": 64_000,
                }
                for file in upload.sounds.values()
            ]
            return Answer(
                {"code": 0, "data": {"timelength": upload.seconds * 1000, "dash": {"video": video, "audio": audio}}}
            )
        if path == "/x/player/wbi/v2":
            hidden = upload.captions_need == "login" and "SESSDATA=" not in request.headers.get("cookie", "")
            subtitles = (
                []
                if hidden
                else [
                    {"lan": tag, "subtitle_url": f"https://aisubtitle.hdslb.com/{cid}.json?lan={tag}"} for tag in tracks
                ]
            )
            chapters = [{"from": start, "to": end, "content": title} for start, end, title in upload.chapters]
            return Answer(
                {
                    "code": 0,
                    "data": {
                        "need_login_subtitle": hidden,
                        "subtitle": {"subtitles": subtitles},
                        "view_points": chapters,
                    },
                }
            )
        if path.endswith(".json"):
            return Answer(
                {"body": [{"from": start, "to": end, "content": text} for start, end, text in tracks[query["lan"]]]}
            )
        lines = "".join(
            f'<d p="{at},1,25,16777215,0,0,abc,{n}">{text}</d>' for n, (at, text) in enumerate(upload.danmaku)
        )
        return Answer(f'<?xml version="1.0" encoding="UTF-8"?><i><chatid>{cid}</chatid>{lines}</i>')

    def _parts(self, name):
        aid = ["", *self.bilibili].index(name) if name in self.bilibili else 0
        return [
            {"cid": aid * 100 + n, "page": n, "part": f"第{n}讲", "duration": part.seconds}
            for n, part in enumerate(self.bilibili.get(name, ()), 1)
        ]


def _continuing(token):
    return {"continuationEndpoint": {"continuationCommand": {"token": token}}}


def _youtube_page(data):
    return f"<script>var ytInitialData = {json.dumps(data)};</script>"
