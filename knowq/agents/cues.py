"""Families of words that play one role, so that what is learnt of one carries over to the rest.

A cue decides nothing by itself: training gives each, and each pair, its weight.
"""

from functools import cache

# An underscore joins the words of an English phrase.
_FAMILIES = {
    "WE": "we us weve wed 我们 咱们 咱 我們",
    "OUR": """our ours team teams company org internal internally house folks colleagues everyone
        everybody codebase this_project this_repo around_here 团队 團隊 组里 组内 公司 内部 项目
        專案 大家 同事""",
    "ANYONE": "anyone anybody someone somebody others 有人 谁 前人",
    "I": "i im ive my me 我",
    "YOU": "you your youre 你",
    "THIS": """this these that line snippet file function variable 这个 这段 这里 这条 这样
        函数 文件 代码""",
    "WHY": """why how_come reason reasons rationale reasoning motivation backstory grounds 为什么
        为啥 為什麼 为何 原因 理由 依据""",
    "ASK": """what whats which where wheres when who how hows howd whyd whatd 什么 什麼 啥 怎么 怎样
        咋 如何 哪 多少 多久""",
    "IS": "do does is are has have any anything isnt arent havent",
    "WHETHER": "whether 吗 嗎 有没有 有沒有 是否 是不是 呢 来着",
    "DID": "did didnt was were wasnt werent had been 过 過",
    "PAST": """before previously previous earlier originally original historically history past ever
        already ago last_time last_year back prior precedent old 之前 以前 当初 當初 当时 当年 上次
        上回 过去 历史 曾经 原先 去年 先例 那次 早先""",
    "HABIT": """usually normally typically usual tend supposed meant expected preferred prefer
        preference established accepted allowed official 一般 通常 平时 一贯 统一""",
    "NORM": """convention conventions standard standards policy policies guideline guidelines rule
        rules norm style pattern patterns approach process procedure stance practice practices
        strategy playbook 规范 規範 约定 标准 惯例 慣例 规定 规矩 做法 流程 原则 政策 策略""",
    "DECIDED": """decided decide decision decisions agreed agree agreement chose chosen choose
        picked pick settled settle opted concluded conclusion adopted rejected ruled standardized
        standardised standardizing verdict consensus voted landed went_with going_with go_with
        sticking ended_up end_up signed_off switched dropped dropping abandoned scrapped ditched
        approved 决定 決定 决策 敲定 定了 定的 拍板 选了 选择 选型 结论 同意 商量 说好 放弃 否决
        采用 改用 一致 确定""",
    "LEARNT": """learned learnt found discovered realised realized noticed figured turns_out
        turned_out til lesson lessons takeaway insight finding learning apparently solved showed
        revealed 发现 發現 学到 原来 才知道 教训 经验 搞明白 搞清楚 查出 排查 证明 表明 总结出""",
    "REMEDY": """workaround trick solution culprit root_cause the_fix the_cause gotcha caveat catch
        tip only_way way_to gets_around get_around fixes fixed avoids avoid stops stopped works
        解决 解決 办法 诀窍 技巧 变通 绕过 绕开 根因 坑 关键 就好了 就行 即可 才能""",
    "BECAUSE": """because since otherwise unless caused causes due so or_else means 因为 所以 否则
        不然 导致 由于 引起""",
    "HENCEFORTH": """going_forward moving_forward from_now from_here from_today as_of henceforth
        future next_time effective_immediately starting_next no_longer no_more anymore
        以后 今后 往后 从现在 即日起 不再 下次""",
    "ALWAYS": """always never must every all only whenever 必须 一律 永远 千万 绝对 所有 只能 每次
        都要""",
    "NOTICE": """important fyi psa heads_up warning beware reminder worth keep_in_mind good_to_know
        watch_out 重要 注意 提醒 提个醒 切记 小心 值得 备忘""",
    "KEEP": """save saved saving capture record store document remember note jot write_down
        write_this_down write_that_down write_it_down make_a_note persist
        archive memorize keep keeping stash 保存 记录 記錄 记下 记一下 记住 记到 存
        沉淀 归档 写下""",
    "VAULT": """vault vaults knowz knowq knowledge wiki notes adr posterity written documented
        recorded somewhere 知识库 知識庫 笔记""",
    "RECALL": """remind recall forget forgot wondering wonder curious dig look_up check search find
        looking_for 记得 记不清 忘了 回忆 回顾 查一下 查查 找找 搜 想知道 了解""",
    "EDIT": """fix add refactor rename implement write run create update delete remove make convert
        extract optimize revert deploy install generate replace upgrade move wrap debug build change
        rewrite migrate apply handle split format rerun set configure sort print merge push commit
        bump edit modify adjust clean correct patch investigate 修复 修一下 加个 加一个 加上
        重构 实现 写个 写一个 删除 删掉 改成 改一下 改为 优化 运行 跑一下 生成
        重写 改写 新建 添加 修改""",
    "HERE": "here 这边 这儿",
    "DOES_NOT": "doesnt dont cant wont not cannot silently ignores 不会 不能 不是 不支持",
    "PLEASE": "please pls can_you could_you would_you lets need_to 请 請 帮我 麻烦 把 能不能",
    "BROKEN": """failing fails broken crash crashes crashed crashing wrong bug undefined
        exception traceback error not_working isnt_working doesnt_work not_being blank empty missing
        失败 挂了 崩 不行 报错 有问题 没反应 打不开 不对""",
    "STILL": "still again nothing same_error 还是 又 还没 一直 仍然",
    "WANT": """want id_like need needs should_be should_have should_show be_able supposed_to
        make_sure make_it so_that 需要 想要 要求 可以 功能""",
    "SCREEN": """page pages button buttons screen modal dialog popup menu sidebar dropdown form card
        cards tab tabs layout font color colour icon image images click clicked clicking shows
        showing shown display displayed appear appears ui component scroll 页面 按钮 列表 详情 显示
        样式 弹窗 点击 模块""",
    "GENERAL": """difference general generally industry people idiomatic example explain mean
        means common commonly most companies they their invented designers python java
        javascript rust typescript ruby kotlin swift php haskell linux unix git css html
        language google microsoft apple amazon facebook netflix twitter book books 区别 业界
        常见 例子 介绍 什么是 意思 语言 开源 大厂 人们 谷歌 微软""",
    "JUST_NOW": """right_now today tonight tomorrow yet above next currently getting maybe 刚才
        现在 今天 明天 晚上 下午""",
    "LEISURE": """lunch dinner breakfast pizza coffee tea beer wine tacos sushi burgers cake
        food snacks eat ate drink cook cooking recipe kitchen canteen weekend saturday holiday
        holidays vacation birthday wedding movie movies film concert party gym yoga
        hike hiking walk bike beach weather rain raining snow cat cats dog puppy kids baby wife
        husband mum mom dad family friend friends neighbour sleep nap bed tired lol haha ha
        thanks thank cheers hello hi morning joke fun funny love hate pub bar restaurant trip
        flight bus car office chair music song guitar piano football soccer tennis chess
        dentist doctor shopping garden 吃 喝 饭 菜 咖啡 奶茶 周末 电影 天气 哈哈 谢 请假 放假
        旅游 睡 生日 玩 猫 狗 跑步 爬山 孩子 团建 下班""",
    "SYSTEM": """api apis endpoint endpoints service services server servers database databases
        db table tables schema index migration migrations queue queues cache caching cached
        cluster container containers docker kubernetes terraform redis postgres mysql kafka s3
        aws lambda cdn dns tls vpn proxy gateway sdk library framework dependency dependencies
        version versions release releases deploys deployment ci pipeline staging production
        prod sandbox repo monorepo branch branches commits pr prs review reviews logs logging
        metrics alerts monitoring incident outage timeout timeouts retry retries webhook
        webhooks auth token tokens session sessions secrets keys config flag flags job jobs
        worker workers cron backend frontend client clients mobile billing payment payments
        invoices customer customers tenant vendor provider integration architecture storage
        backup replica transaction request requests header headers errors testing 接口 服务
        数据 缓存 队列 集群 容器 镜像 版本 发布 上线 部署 分支 日志 监控 告警 故障 超时 重试
        回调 支付 订单 客户 配置 任务 迁移 索引 环境 依赖 架构 密钥 评审""",
}
_LONGEST_PHRASE = 4
_SHORTEST_MISTYPED = 5  # Shorter words are one slip away from too many others.


def with_cues(tokens: list[str]) -> list[str]:
    """The tokens, with each known word or phrase replaced by its family's name."""
    families, marked, position = _families(), [], 0
    while position < len(tokens):
        for length in range(_LONGEST_PHRASE, 0, -1):
            phrase = tokens[position : position + length]
            if family := families.get(("_" if phrase[0].isascii() else "").join(phrase)):
                break
        marked.append(family or _mistyped(tokens[position]) or tokens[position])
        position += length
    return marked


def _mistyped(word: str) -> str | None:
    """The family of a long word that has a letter missing, added, wrong or out of place."""
    if len(word) < _SHORTEST_MISTYPED:
        return None
    shortened = _shortened_families(word[0])
    forms = [word, *_less_one_letter(word)] if len(word) > _SHORTEST_MISTYPED + 1 else [word]
    return next((shortened[form] for form in forms if form in shortened), None)


def _less_one_letter(word: str) -> list[str]:
    return [word[:index] + word[index + 1 :] for index in range(1, len(word))]


@cache
def _families() -> dict[str, str]:
    return {word: family for family, words in _FAMILIES.items() for word in words.split()}


@cache
def _shortened_families(initial: str) -> dict[str, str]:
    return {
        form: family
        for word, family in _families().items()
        if word[0] == initial and len(word) > _SHORTEST_MISTYPED and "_" not in word
        for form in (word, *_less_one_letter(word))
    }
