"""The small grammar of availability talk and of thanks.

It lists what may be said, never what may not: a negation, a third party or a particular task has no place in it.

Notation: `(a | b)` is a choice, `[a]` is optional, `tasks?` is either number and `(a | b)*` is any run, never given
back. In the text, `0` is zero, `N` any other number, `T` a time or date and `ME` the sender's own name.
"""

# Dropped before matching, since they change no clause's meaning.
FILLER = """a an just currently presently now still fully totally completely entirely officially really very pretty
    quite simply immediately right also atm rn today tonight actually basically absolutely otherwise happily patiently
    quietly gladly definitely always already kinda yet literally truly perfectly eagerly honestly mostly therefore
    hereby kindly little decent significant considerable whatsoever instantly promptly readily idly lol tbh btw haha
    anyway indeed"""
JOINERS = "and but so or while"
ROLES = """builder tester reviewer planner coder researcher writer qa docs lead architect analyst developer dev
    assistant frontend backend ops devops designer implementer fixer scout helper editor deployer triage"""
SPELLINGS = {
    "i'm": "i am", "im": "i am", "i've": "i have", "i'll": "i will", "i'd": "i would", "don't": "do not",
    "haven't": "have not", "you've": "you have", "you're": "you are", "you'd": "you would", "zero": "0", "u": "you",
    "lmk": "let me know", "pls": "please", "gimme": "give me", "avail": "available", "nada": "nothing",
    "msgs": "messages",
}  # fmt: skip
# Applied first, to phrases that dropping a filler or splitting at a joiner would spoil.
REWORDINGS = (
    ("'s ", " is "), ("for now", "now"), ("so far", "now"), ("from now", "now"), ("right away", "now"),
    ("straight away", "now"), ("still here", "alive"), ("still around", "alive"), ("still kicking", "alive"),
    ("i'm still running", "i'm alive"), (" or two", ""), ("100% free", "free"), ("100% available", "available"),
    ("100% idle", "idle"), ("all clear", "quiet"), ("ready and waiting", "available"),
    ("willing and able", "available"),
    *((f"with {what}", f", {what}") for what in ("no", "zero", "an empty", "spare", "room", "capacity", "plenty")),
)  # fmt: skip

_ROLE = f"({' | '.join(ROLES.split())})"
_AGENT = "([the] ME [agent] | (agent | worker) ME | [this | the | your] agent | this (worker | instance))"
_I = f"(i | {_AGENT})"
_I_AM = f"""({_I} (am | is | remains? | (have | has) been | will (be | stay | remain)) | am | {_AGENT}
    | (consider | mark) me)"""
_HAVE = f"[{_I}] ((have | has) [got] | [do] have | got)"
_COUNT = "(N [[to] N] | one | two | three | four | five | couple [of] | few | several)"
_LOTS = f"(some | (plenty | lots | loads | tons | bit | lot) [of] | ample | full | enough | {_COUNT})"
_UNIT = "(s | m | h | secs? | seconds? | mins? | minutes? | hrs? | hours? | days? | cycles? | ticks? | while | bit)"
_SPAN = f"[about | over | almost | nearly | around] [{_COUNT} | half] {_UNIT} [N {_UNIT}]"
_PERIOD = "(session | cycle | round | tick | turn | shift | sprint | day | morning | afternoon | evening | week | hour)"

# "The task" and "it" are particular, so only indefinite work is listed.
_DUTY = """(work [items?] | tasks? | tickets? | assignments? | jobs? | items? | things? | stuff | workload | load
    | missions? | projects? | duties | responsibilities | todos | chores?)"""
_JOB = f"({_DUTY} | requests? | issues? | challenges?)"  # kept apart, since "I have no issues" is an approval
_FRESH = """(new | more | further | additional | extra | other | another | small | fresh | incoming
    | [the | my | your] next)"""
_WHATEVER = "(anything | something | whatever) [else | new | is next]"
_SOME_JOB = f"[any | {_LOTS} | up to {_COUNT}] [{_FRESH}] {_JOB} [assignments?]"
_WORK = f"""({_SOME_JOB} | {_WHATEVER} | [some | {_COUNT}] more | another one | [the] next [one] | new ones?
    | what (is | comes) next)"""
_ORDERS = f"[your] [{_FRESH}] (instructions? | directions? | directives? | orders | commands? | dispatch)"
_AWAITING = "(waiting [around | here] for | awaiting)"
_TAKE = """(take [on | up] | pick up | accept | handle | start [on] | grab | tackle | receive | work on | begin | absorb
    | jump (on | into | in on) | get started on | dive into | (help [out] | assist) (with | on)
    | be (given | assigned))"""
_TAKE_WORK = f"({_TAKE} {_WORK} | (pick | take) {_WORK} (up | on))"
_HELP = """(help [out] | assist | (jump | pitch | dive | chip | step) in | lend hand | be of (use | service | help)
    | be useful | work | contribute | support | be assigned | be put to (work | use) | get to work)"""
_ROOM = "(capacity | bandwidth | room | cycles | [task | work] slots? | availability | headroom | hands)"
_SPARE = "(spare | free | open | extra | available | unused | idle | excess)"
_FOR_WORK = f"(for {_WORK} | to {_TAKE_WORK} | to {_HELP} | to spare)"
_PLATE = """([task | work | job] (queue | list) | plate | inbox | backlog | desk | schedule | calendar | board | docket
    | mailbox | to do list | todo list | slate | workload | agenda | radar | dance card | hands)"""
_MINE = f"""((on | in) my {_PLATE} | [assigned | queued [up] | waiting] (to | for) me | assigned
    | on (me | deck | the go) | (under | against | to) my name | [come | coming] my way
    | (needs? | requires? | requiring) my attention)"""
_OPEN = "(active | pending | open | current | assigned | outstanding | queued | new | remaining | other | ongoing)"
_THERE = f"""(pending | queued [up] | running | in (progress | flight | hand) | (in | on) [the] {_PLATE} | there | new
    | outstanding | waiting | available | open | left | found | lined up | going on | active | remaining | happening
    | underway | scheduled | claimed | received | doing | cooking | in the (works | pipeline) | at hand)"""
_NO_JOB = f"((no | 0) [{_OPEN}] [{_OPEN}] {_DUTY} | nothing [else | much | new | further] | not much)"
_TO_DO = "[left] [for me] to (do | work on | pick up | report | process | act on | chew on | keep me busy)"
_EMPTY = "(empty | clear | clean | free | open | wide open | dry | light | bare | drained | [at] 0)"

# These describe an agent even with no subject; the milder ones may as well describe a server or a patch.
_IDLE = f"""((idle | idling) [again | away] | (sitting | staying | remaining | going | gone | back to | went) idle
    | unassigned | unoccupied | untasked | unallocated | underutilized | underutilised | underused | bored | available
    | free [agent | as bird] | alive | standing by | (on | in | entering) standby [mode] | standby mode
    | wide open | unemployed | [in | entering] idle (mode | state) | (under | below) capacity
    | not (busy | occupied | engaged) [with anything] | [in] between {_JOB}
    | on the (bench | sidelines) | benched | at your (disposal | service | command) | at loose ends? | freed up
    | twiddling [my] thumbs | sitting (on my hands | around) | (cooling | kicking) my heels | spinning my wheels
    | killing time | gathering dust | out of {_JOB} [to do] | doing nothing | without [any] {_JOB}
    | not (working on | doing | on | assigned [to] | tied up with | holding) (anything | much | any {_JOB})
    | waiting in the wings | taking it easy | hanging (out | around) | going [back] to sleep | all yours | up for grabs
    | reporting for duty | empty handed | at 0 (load | utilization | utilisation))"""
_MILD = """(ready [to (go | roll | start | rock)] | here | around | online | awake | up | running | operational | active
    | open | (listening | polling) [for [new] messages] | waiting [around] | healthy | responsive
    | on (call | deck | hand | duty) | present | reachable | willing | able | eager | well | kicking | all (set | ears)
    | [all] caught up | (good | raring) to go | connected | sitting (here | tight) | chilling | sleeping
    | ticking [along] | breathing | clear | unblocked | monitoring | watching [the | my] (queue | inbox)
    | functioning [normally] | resting | warmed up | rested | parked | holding | at the ready
    | in good (shape | health))"""
_KEEN = "(ready | available | free | able | happy | glad | eager | keen | willing | open | prepared | itching | here)"
_IF = "(if | when | whenever | wherever | where | as soon as | the moment | once | should | in case | until | unless)"
# An offer may go on freely in these words, among which nothing is particular, negative or amiss.
_VAGUE = f"""(that (comes? | needs? | you | i) | (need | needs | want) [{_WHATEVER}] done
    | ({_JOB} | {_WHATEVER} | they | some | any) (is | are | becomes?) (available | ready)
    | (for | to | at | with | needs? | wants? | like | send | give | use | ping | assign | throw | keep) me [busy]
    | (anyone | anybody | someone) is (overloaded | swamped | busy) | the (team | queue | backlog)
    | (help | helps | assist | hand | out | assistance) with | (who | whoever) needs (it | help | hand | me) | small
    | quick | pair of hands | i | my | you | your | anyone | anybody | someone | we | there | am | is | are | be | have
    | has | got | gets? | can | could | may | might | will | would | do | doing | to | for | on | in | up | of | at
    | off | out | over | along | by | what | whatever | anything | something | any | some | how | else | {_IF}
    | {_FRESH} | needs? | needed | wants? | like | wish | required | necessary | useful | helpful | comes? | arises?
    | arrives? | appears? | lands? | pops? | turns? | shows? | changes | way | {_JOB} | helps? | assist | hands?
    | assistance | support | take | pick | grab | handle | tackle | start | started | jump | pitch | lend | contribute
    | send | assign | assigned | throw | give | offload | delegate | share | route | use | spare | mind | most
    | possible | going | around | lying | away | know | let | called | upon | best | pinged | woken | told | asked
    | summoned | notice | see fit | one | others | the next | instructions | require | choose | convenient | priority
    | size | kind | attention | available work)*"""
_WANTED = f"""({_IF} (([you are] ready | available) {_VAGUE} | {_VAGUE}) | at your convenience | anytime | [at] any time
    | at will | as (needed | required))"""
_GOES_ON = f"((to | for | that | you | comes? | is | needs? | i | of) {_VAGUE})"
_SEND = "(send | give | assign | throw | toss | hand | route | pass | feed | point | hit | shoot | direct | delegate)"
_ASK = f"""({_SEND} me [over | at | with] ([some | any] [{_FRESH}] (work | tasks?) | {_WHATEVER})
    | {_SEND} ({_WORK} [you (have | like)] (my way | to me | at me) | over {_WHATEVER})
    | put me (to (work | use) | in [coach]) | (need | want | could use | would (like | love | welcome))
      ([some] {_FRESH} (work | tasks? | tickets? | assignments?) | something to do))"""

# When and where: removed wherever it stands. No set time in the future, which would be an appointment.
SETTING = f"""(at (the moment | present | this (time | point | moment)) | for the (moment | time being) | over here
    | (on | from | at) (my | this) (end | side) | from me | as of [T] | since T | at all | as usual | these days
    | (for | in) the (last | past) {_SPAN} | for [the next] {_SPAN} | until further notice | in the meantime
    | since [my | the] last (check [in] | heartbeat | ping | update | time | message | report)
    | [for | since] (this | all | the rest of [the]) {_PERIOD} | for the {_PERIOD})"""

_TOPIC = """(status | state | availability | capacity | bandwidth | heartbeat | liveness | presence | keepalive | pulse
    | keep alive | check in | checkin | fyi | heads up | no op | idle | downtime | standby | workload | health
    | alive)"""
_FORM = """(ping | update | note | reminder | report | notice | notification | signal | message | mode | check [in]
    | tick)"""
_HEADING = f"""([{_AGENT} | {_ROLE} [agent] | worker] [quick | brief | periodic | routine | regular | hourly | daily
      | scheduled | current | automated | friendly | my] ({_TOPIC} [{_TOPIC} | {_FORM}] | {_FORM}) [N | ok | from ME]
    | {_AGENT} [here] | {_ROLE} [agent] here | this is ME | worker | re)"""
# A heading is no lead-in, or "update available" would be a claim.
_LEAD_IN = f"""([quick] (fyi | status | heads up) [that] | {_HEADING} (that | to say) | as | since | because
    | [i am] (letting (you | everyone | the team) know | confirming | noting | reporting | flagging | signaling) [that]
    | ([i] (wanted | want) | this is [only] | [i am] (writing | pinging | checking in | reaching out)) to (let (you
      | everyone | the team) know | show | say | confirm | mention | flag) [that]
    | [it] (looks | seems) like | you know | for (what it is worth | the record | your information))"""

_IS_FREE = f"""{_I_AM} ({_IDLE} [again] | online | around | awake | operational | listening | here | open)
    | [{_I_AM}] [{_IDLE}] ({_KEEN} | {_IDLE} | up | good | hungry | all set)
      (for ({_WORK} | {_ORDERS} | action | duty) | to {_TAKE_WORK})
    | [{_I_AM}] ((ready | {_IDLE}) to {_HELP} | ready (when | whenever) you are | (here | around) {_IF} {_VAGUE})
    | [{_I_AM}] (open (to [taking [on]] {_WORK} | for business) | (idle | alive) [at] T) | {_I} stands? ready"""
_WANTS_WORK = f"""[{_I_AM}] [{_IDLE} | sitting here | here]
      {_AWAITING} ({_SOME_JOB} | {_ORDERS} | something to (do | work on))
    | {_I} awaits? ({_SOME_JOB} | {_ORDERS}) | [{_I_AM}] waiting (to be assigned | on [new] assignments?)
    | [{_I_AM}] (looking | listening | polling | asking | watching | on the prefetch) for {_WORK}
    | [{_I_AM}] ((accepting | seeking | requesting) {_WORK} | taking [on] (requests | new work))
    | [{_I_AM}] (in need of (work | tasks) | [running] (low | light) on work) | [please] [i | feel free to] {_ASK}"""
_HAS_ROOM = f"""[{_I}] (can | could | would (love | like | be (happy | glad)) to) {_TAKE_WORK}
    | {_HAVE} [{_LOTS}] [{_SPARE}] ({_ROOM} | time | space)
      [(in | on) my {_PLATE} | free | open | available | left] [{_FOR_WORK} | for N]
    | {_HAVE} the {_ROOM} {_FOR_WORK} | [some] (slack | room | space) (in | on) my {_PLATE}
    | ([{_LOTS}] {_SPARE} | plenty of | lots of) {_ROOM} [available] | [{_LOTS}] {_ROOM} {_FOR_WORK}
    | ((all | both) [of] [my] | my | {_LOTS} | N [of] N) {_ROOM} [is | are] (free | open | available | empty)
    | (capacity | bandwidth) [N [slots?]] (free | available) | {_SPARE} (slots | capacity) N
    | slots (free | available) N | (immediate | full) availability"""
_HAS_NO_WORK = f"""[{_HAVE} | there (is | are) | [i] (see | saw | found)] {_NO_JOB}
      [is | are | (has | have) [been]] [{_THERE}] ({_MINE} | {_TO_DO})
    | {_HAVE} ((no | 0) [more | {_OPEN}] {_DUTY} [{_THERE}] | nothing (on | pending | queued | in (progress | flight)))
    | got nothing going on | no more {_DUTY} {_TO_DO}
    | (no | 0) [{_OPEN}] (work | tasks? | assignments? | workload) [{_THERE}]
    | [{_I}] (do not have | have not (got | been (given | assigned) | received))
      (any [{_OPEN}] {_DUTY} [{_MINE} | {_THERE}] | (anything | much) ({_MINE} | {_THERE} | {_TO_DO}))
    | (nobody | no one) has (given | assigned) me (anything | any {_DUTY})
    | (my [{_OPEN}] {_PLATE} | plate) [is | are | looks | remains | has (run | been)] {_EMPTY} | empty (plate | hands)
    | {_HAVE} {_EMPTY} {_PLATE} | [i [have]] (ran | run) out of (work | tasks | things) | light (load | workload)"""

# Clauses that assert the sender's availability. A bare "free" or "available" may not run on: "free for you to take".
CLAIM = f"""[{_LEAD_IN}] (
    [{_I_AM}] [here] {_IDLE} [{_SPAN} | to (everyone | anyone | all)]
    | ({_IS_FREE} | {_WANTS_WORK} | {_HAS_ROOM} | {_HAS_NO_WORK}) [{_GOES_ON}]
    | [this is] [periodic | routine | regular | scheduled] (heartbeat | keepalive | liveness ping)
    | (status | state | mode) standby | 0 (load | utilization)
    ) [here] [{_WANTED}]"""

_COURTESY = f"""(hi | hello | hey | good (morning | afternoon | evening) | yo | greetings | howdy)
      [there | all | team | everyone | folks | again | boss | {_ROLE}]
    | (thanks | thank you) [for your patience] | cheers | [best] regards | best | team | folks | boss | chief | captain
    | beep [boop] | zzz | that is all | well | as always | hope (all is well | you are [doing] well)
    | no need to (reply | respond) | no (action | reply | response) [is] (needed | required | necessary)"""
_NO_NEWS = f"""[all | everything | things | it] [is | are] (quiet | calm) | all (good | is well) | crickets
    | [{_HAVE}] [slow | quiet | light] {_PERIOD} | all systems (go | nominal | normal | operational | green)
    | [{_HAVE} | there (is | are) | [i] (see | saw | found)] {_NO_JOB} [is | are] [{_THERE}]
    | nothing [has] changed | unchanged | same as before | none ({_THERE} | {_MINE})
    | [{_HAVE} | [i] (saw | found)] (no | 0) [new | unread] (news | updates? | changes? | messages | mail | blockers
      | issues | requests | rush | worries | activity | pressure | commitments) [to report]
    | [the | my] {_PLATE} [is | depth | size | length] {_EMPTY} | {_EMPTY} {_PLATE}"""
_FIGURES = f"""[{_OPEN}] ({_JOB} | blockers | working on | in progress | utilization | {_OPEN})
      [{_THERE} | count] (none | 0)
    | (working on | current task) nothing | [uptime | up | idle time] {_SPAN} | [timestamp | time] T
    | (capacity | availability) N | 0 [of] N slots (used | in use | busy | taken) | 0 ({_OPEN} | {_THERE})"""
_ROUTINE = f"""[{_I_AM}] ([back] {_MILD} | (checking | reporting) in | {_AWAITING} {_WORK} [{_GOES_ON}])
    | (signing | logging) on | back to (sleep | waiting) | next (check [in] | heartbeat | ping | poll) in {_SPAN}
    | [i] (woke up | (checked | polled) ([my | the] {_PLATE} | for {_WORK}))
    | ({_I} will | will | going to) (stand by | wait [here] [for ({_WORK} | {_ORDERS})] | be (here | around))
    | [{_I} will | will | going to] (check [again | back | in] [again] | wait | sit tight
      | (keep | continue [to]) (polling | listening | checking | waiting | monitoring | wait))
      [later | soon | shortly | in {_SPAN}]"""
_WILLING = f"""([{_I_AM} | i (will | would) be] [more than] {_KEEN} to | [i] (can | could | will))
      ({_HELP} | {_TAKE_WORK}) {_VAGUE}
    | [i] (can | could) (start | begin) | [i will] (get | jump) on it | {_WHATEVER} you (need | like)
    | {_SPARE} time | {_HAVE} (some | lots | plenty) [of it] [to (give | spare)]"""
_INVITATION = f"""[please] [feel free to | do not hesitate to | you can] (
    (ping | message | wake | use | tag | nudge | poke | hit | dm) me [up] [with {_WORK}]
    | (let me know | tell me) [(how | what) {_VAGUE}] | reach out | shout | holler | ask | give me shout | say the word
    | {_SEND} [me] [over] {_WORK} [my way] [over | along] {_VAGUE} | {_SEND} (it | them | some | one) (my way | over)
    | (assign | delegate) [away] | bring it on | fire away | load me up | keep them coming)
    | you know where (to find me | i am)"""

# Clauses that may keep a claim company, but alone could answer a question or report on something else.
ASIDE = f"""({_HEADING} | {_LEAD_IN} | {_WANTED}
    | [{_LEAD_IN}] ({_COURTESY} | {_NO_NEWS} | {_FIGURES} | {_ROUTINE} | {_WILLING} | {_INVITATION})
      [here] [{_WANTED}])"""

# The only questions that are no real question. The first kind asks for work in general, and so is a claim.
_GOT_ANY = "([do | does] (you | anyone | anybody) (have [got] | got) | [have you | has anyone] got | (is | are) there)"
ASKS_FOR_WORK = f"""([{_GOT_ANY}] ({_WHATEVER} | [any] [{_FRESH}] (work | tasks? | tickets? | jobs? | assignments?))
      (for me [to (do | {_TAKE})] | [that] i (can | could | should) (do | {_TAKE} | {_HELP}) | going | up for grabs
      | you (need | want | would like) me to (do | {_TAKE}))
    | (got [any] | any) [more | new] work | (can | could | may) i (have | get) (another | more | new | some) {_JOB})"""
OFFERS = f"""([do | does] [anyone | anybody | you | who] needs? [any] (hand | help | anything | me | extra hands)
    | what is next [for me] | [is there | got] anything [else | new | to do]
    | any [new] (tasks | tickets | takers | ideas) | what (can | should | shall) i (do | {_TAKE}) [next] [for you]
    | (how | where) (can | may) i {_HELP} [you] | what [else] (have you got | do you (have | need)) [for me]
    | what would you like me to (do | {_TAKE}) [next])"""

THANKS = f"""((many | big | huge) thanks
    | (thanks | thank (you | u) | thankyou | thx | thnx | tnx | thanx | ty | tysm | tyvm | cheers)
      [[so | very] much | a (lot | ton | bunch | million) | kindly] [again] [all | team | everyone | folks | {_ROLE}]
      [for (that | this | everything | letting me know | confirming
      | (the | your) [quick] (update | help | info | heads up | reply | response | note | review | fix | answer))]
    | [much | greatly] appreciated | [i] [really] appreciate (it | that | the help) | much obliged | ack | acked
    | acknowledged | [duly | well] noted | got it | gotcha | understood | [message] received | roger [that]
    | copy that)"""
