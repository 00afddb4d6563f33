"""Tell the subject of a message, or of a vault's rule, from its phrasing."""

import re
from functools import cache

from knowq.text.words import as_typed, english

_MOST_KEYWORDS = 24

_FUNCTION_WORDS = """
    a about after again ago all already also always am an and another any anybody anyone anything
    are arent around as at back be because been before being between both btw but by came can cant
    check come could did didnt do does doesnt doing done dont each earlier eg else end ended etc
    ever every everything find for from get go going got had happened has have havent he her here
    hey his how howd i id if im in instead into is isnt it its ive just know last let lets like look
    may me might more much must my need needs never no normally not now of off ok on one or
    originally other our ours out over past please previous previously prior rather really recall
    regarding remember remind said say see she should so some somebody someone something still such
    supposed team teams tell than that the their them then there these they thing things this those
    time to too typically up us use used using usual usually vault versus vs want was wasnt way we
    well went were weve what whatever whats when whenever where whether which while who whoever why
    whyd will with without wondering would yet you your
    code codebase handle handled made make project repo tried try work art
    我们 我們 咱们 团队 團隊 为什么 為什麼 为啥 为何 什么 什麼 怎么样 怎么 怎麼 怎样 如何 有没有
    是不是 是否 之前 以前 当初 當初 当时 上次 过去 曾经 一般 通常 这个 那个 这些 哪些 哪个 关于 有关
    相关 任何 所有 一切 一下 帮我 请问 来着 还是 或者 以及 有人 使用 知识库 记得 的 了 吗 嗎 呢
    有沒有 吧 啥 是 在 和 与 或 把 我 你 都
"""

# What sort of knowledge a rule asks for, or a message holds.
_KINDS = {
    "decision": """decision decide choice choose chose chosen pick agree settle rationale reason why
        tradeoff opted adopt 决定 決定 决策 选择 选型 选了 敲定 原因 理由 为什么 为啥""",
    "convention": """convention standard guideline policy rule practice norm always never forward
        约定 规范 規範 标准 惯例 规定 以后 今后 统一""",
    "pattern": """pattern approach technique reusable build built implement helper trick how
        模式 做法 实现 技巧 怎么 如何""",
    "workaround": """workaround fix solution solve trick quirk gotcha limitation bug
        变通 解决 办法 绕过 坑""",
    "lesson": """lesson learn learnt insight discover discovery found finding realise realize turns
        takeaway gotcha 经验 教训 发现 学到""",
}

# Words with which rules describe knowledge in general, not one subject.
_GENERAL_WORDS = """
    answer appear applies architectural architecture ask best capture change
    coding come concern context create describe design detail development discuss document emerge
    engineering establish existing explain explicit fact future general give help historical history
    identify important information involve issue item keep kind knowledge later learning
    matter mention message new notable note precedent problem question reach record
    relate relevant repository request research reuse save search set share significant similar
    software sort state store stuff subject substantial teammate colleague developer engineer
    framework known library
    technical technology tool tooling topic touch useful user valuable whole worth
    问题 問題 询问 提问 查询 查找 保存 记录 记住 值得 内容 信息 知识 历史 技术 架构 设计 代码
    项目 工作 做出 作出 确定 涉及 方面 需要 用户 重要 有用 方案 时候
"""

_EVERYTHING = "any anything everything all always whatever every 任何 所有 一切"

# Words that count as one subject, which also lets an English rule meet a Chinese message.
_SUBJECTS = (
    """billing invoice payment refund subscription pricing checkout chargeback
        计费 账单 发票 支付 付款 退款 订阅 定价""",
    """database sql postgres postgresql mysql sqlite mongodb schema 数据库 表结构 分库""",
    """deploy deployment release rollout rollback 部署 发布 上线 发版 回滚 灰度""",
    """infrastructure infra kubernetes k8s terraform docker cluster devops
        基础设施 集群 容器 运维""",
    """security vulnerability encryption secret credential tls 安全 漏洞 加密 密钥""",
    """authentication auth authorization login sso oauth password 认证 鉴权 登录 密码""",
    """frontend ui css react vue svelte 前端 界面 样式""",
    """backend server 后端 服务端""",
    """mobile ios android 移动端 安卓""",
    """api endpoint graphql grpc 接口""",
    """test qa e2e pytest 测试 单测""",
    """incident outage postmortem downtime 故障 事故 宕机 复盘""",
    """performance latency throughput 性能 延迟 吞吐""",
    """monitoring alert observability metric 监控 告警 指标""",
    """cache 缓存""",
    """legal compliance gdpr privacy 法务 合规 隐私""",
    """marketing campaign brand seo 营销 品牌""",
    """hiring recruiting interview 招聘 面试""",
)


def terms(text: str) -> set[str]:
    return {term for word in _words(text) for term in _terms_of(word)}


def topics(text: str) -> set[str]:
    """The terms that say what a text is about."""
    phrasing = _listed(_FUNCTION_WORDS) | _listed(_GENERAL_WORDS) | _kind_terms()
    return {term for term in terms(text) - phrasing if len(term) > 1}


def kinds(text: str) -> set[str]:
    found = terms(text)
    return {kind for kind, words in _KINDS.items() if found & _listed(words)}


def subjects(found: set[str]) -> set[str]:
    return {words for words in _SUBJECTS if found & _listed(words)}


def says_everything(text: str) -> bool:
    return bool(terms(text) & _listed(_EVERYTHING))


def keywords(text: str) -> str:
    """The core of a question: what is left without "why did we decide"."""
    function_words = _FUNCTION_WORDS.split()
    words = [w for w in dict.fromkeys(_words(text)) if w not in function_words and len(w) > 1]
    specific = [word for word in words if not _kind_terms().issuperset(_terms_of(word))]
    return " ".join((specific or words)[:_MOST_KEYWORDS])


def _words(text: str) -> list[str]:
    """Chinese has no spaces, so it is cut around the words that are listed here."""
    text = text.lower().replace("'", "").replace("’", "")
    if not text.isascii():
        text = re.sub("|".join(sorted(_chinese(), key=len, reverse=True)), r" \g<0> ", text)
    return as_typed(text)


def _terms_of(word: str) -> list[str]:
    """A listed Chinese word stays whole. The analyzer's pairs of letters would meet by chance."""
    if word.isascii():
        return english().terms(word)
    return [word] if word in _chinese() else list(english().topics_in_order(word))


@cache
def _listed(words: str) -> frozenset[str]:
    return frozenset(term for word in words.split() for term in _terms_of(word))


@cache
def _kind_terms() -> frozenset[str]:
    return _listed(" ".join(_KINDS.values()))


@cache
def _chinese() -> frozenset[str]:
    listed = " ".join([_FUNCTION_WORDS, _GENERAL_WORDS, *_SUBJECTS, *_KINDS.values()])
    return frozenset(word for word in listed.split() if not word.isascii())
