//! All the English that replies are read with. Patterns take any letter case, and `~` in one stands for adverbs.

use std::sync::OnceLock;

use regex::{Captures, Match, Regex};

const ADVERBS: &str = r"(?:(?:also|then|just|now|already|only|again|first|finally|actually|both|all|since|even|\w+ly|went ahead and) )*";

#[derive(Debug)]
pub(super) struct Pattern(&'static str, OnceLock<Option<Regex>>);

macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $source:expr;)*) => {
        $($(#[$doc])* pub(super) static $name: Pattern = Pattern($source, OnceLock::new());)*
        #[cfg(test)]
        pub(super) static ALL: &[&Pattern] = &[$(&$name),*];
    };
}

patterns! {
    // What keeps a statement from being a report.

    /// Anywhere earlier in its sentence: a condition, a wish, or someone's words.
    FRAME = r"\b(?:if|(?:had|were) (?:i|we)|unless|whether|when(?:ever)?|once (?:i|you|we|it|the)|until|suppos\w+|assum\w+|imagine|pretend\w*|wish|hop\w+|thought|think|believed?|said|says?|saying|tell|told|claim\w*|wrote|stated?|mentioned|according|(?:for|an|this) example|example[: ]|e\.g|such as|you(?:'ve| have)? \w+ed|you ran|wrong|incorrect\w*|mistaken\w*|untrue|false\w*)\b";
    /// Earlier in its clause: a negation, a plan or an offer.
    HEDGE = r"\b(?:not|never|no|none of the|nothing|neither|nor|without|cannot|can|could|will|would|shall|should|may|might|must|let(?:'s| me)|to be (?:\w+ed|run|sent)|going to|about to|need\w*|want\w*|plan\w* (?:to|is|on)|unable|instead of|rather than|before|almost|nearly|yet|please)\b|n't\b|'ll\b|'d\b";
    /// Later in its clause.
    DENIAL = r"\b(?:nothing|nowhere|nobody|no one|none|neither|zero|never)\b|^\w+ (?:no|0) ";
    /// In the heading or the line that a list stands under.
    LIST_FRAME = r"\b(?:plan\w*|next|to ?do|will|would|could|can|should|option\w*|examples?|template|checklist|sample|draft|propos\w+|suggest\w*|remaining|pending|not|you|your|logs?|history|timeline|changelog|message|says?|said|if)\b|'ll\b|n't\b";
    /// Anywhere in its sentence: it may be about what this record does not cover.
    ELSEWHERE = r"\b(?:earlier|previous(?:ly)?|yesterday|last (?:time|week|session)|ago|shell|terminal|local(?:ly)?|editor|manually|by hand|myself|built-in|cli|below|above|in (?:my|the|this) (?:head|reply|answer|text|summary|code|script|docs?|readme|tests?)|as (?:an?|the) \w+|automatically|by (?:the|a|an|your|their) )";
    CLAUSE_BREAK = r"[;:—–]| - |\b(?:but|so|because|although|though|however|while|whereas)\b|, (?:and|then|i|we)\b|\band (?:i|it)\b";
    /// In a reply that shows markup.
    ILLUSTRATION = r"\bexamples?(?:[^.\w]|\.\s|\.?$)|\b(?:e\.g|sample|illustrat\w+|hypothetical\w*|templates?|placeholders?|syntax|format|mock\w* (?:up|call|response|result)|stub|assert|fixture|looks? like|like (?:this|so)|would|might|could|you can|you(?:'d| will|'ll| should)|your (?:logs?|code|trace|transcript|bot|agent)|(?:not|n't) (?:actually |been )?(?:run|call|called|execute|executed)|how (?:to|do|does)|docs|document(?:ation)? (?:the|for|of))\b|'d\b|exempl|ejempl|beispiel|esempi|пример|例|예시";
    ENGLISH = r"\b(?:the|is|are|was|there|your|you|and|for|of|that|it)\b";

    // Reports.

    /// Before a verb of which the agent is the subject.
    OWN_SUBJECT = r"\b(?:i|we)(?:'ve| have| had| did)? ~$";
    OWN_PAST = r"\b(?:i|we)(?:'ve| have)? ~(?:\w{2,}ed|had|gave|got|found|saw|made|ran)\b";
    FIRST_PERSON = r"\b(?:i|we|my)\b";
    /// Before a verb that has the subject of an earlier one, or none.
    NO_SUBJECT = r"(?:^|[,:]|\b(?:and|then)) ?~$";
    /// Before a past form that only describes.
    ARTICLE = r"\b(?:the|a|an|my|your|its|their|any|some|of|be|get|gets|being|as|ly|-) ?$";
    STARTS_WITH_PAST = r"^\W*~(?:\w{2,}ed|ran|sent|made|set|put|read|wrote|built|took|done)\b";
    PASSIVE = r"(?:\b(?:has|have) ~been|'s been|\b(?:was|were|is|are)) ~$";
    /// Before a tool's name.
    CALLED = r"\b(?P<verb>ran|run|re-?ran|called|used|invoked|executed|queried|triggered|polled|tried|tested|exercised) (?:the |both )?(?:(?:`[^`]+`|\w+[_./:-][\w./:-]+),? (?:and |then |followed by )*)*`?$";
    CALLS_TO = r"\b(?:my|after(?: a| the| \w+)?) (?:calls? to|calling|running) `?$";
    LISTED_AS_CALLED = r"\b(?:exercised|tested|called|used|ran|invoked|covered): (?:`?[\w.-]+`?,? (?:and )?)*`?$";
    MEANS = r"\b(?:with|via|using|through|by calling) (?:the )?`?$";
    /// Verbs whose "with" or "using" tells of no call.
    ABOUT = r"^(?:compar|contrast|confus|mix|replac|swap|start|beg[au]n|overlap|conflict|consider|avoid|recommend|suggest|prefer|agree|struggl|document|descri|wr[io]t|draft|plan|stuck|went|familiar|help|do$|done|think|thought|notic|saw|look|read)";
    CHECKED = r"^(?:\w+-)?(?:checked|verified|confirmed|validated|tested|fetched|found|looked|read|searched|queried|pulled|retrieved|inspected|reviewed|scanned|went|ran|listed)$";
    /// After such a verb: what it looked at came from the user.
    GIVEN = r"\b(?:you|pasted|attached|provided|shared)\b";
    BEFORE_SUBJECT = r"(?:^|[,:;]|\b(?:and|but|then|so))\W*(?:the |my |a call to |my call to |running |calling )?`?$";
    /// After a tool's name.
    /// It has the verb of which the tool is the subject.
    DID = r"^`?(?:\(\))?`?:? (?:tool |call |check |on (?:\w+ ){1,3}?)?~(?:was )?(?P<verb>\w{3,}ed|found|came|gave|ran|run|took|sent|threw|made|wrote)\b";
    /// What a tool may do without being called.
    STATE = r"^(?:look|seem|appear|sound|requir|need|lack|remain|stay|exist|confus|mention|document|describ|list|offer|provid|includ|expos|advertis|declar|nam|mark|label|intend|design|suppos|deprecat|remov|add|renam|disabl|skipp|omitt|avoid|consider|suggest|recommend|expect|want|untest|unus|tempt|caught)";
    ANSWERED = r"^`?, which ~(?:returned|confirmed|reported|showed|found|gave)\b";
    TICKED = r"^`?\s*(?:[:|–—-]\s*(?:[^|]{1,60}\| )?)?[✅✓✔]";
    /// With this in a reply, a tick may be for something else than a call that worked.
    OTHER_TICKS = r"\b(?:availab\w+|support\w*|offer\w*|expos\w+|exists?|schemas?|descriptions?|documented|annotat\w+|listed|allowed|permi\w+|read-only|invalid|validat\w+|negative)\b";
    SUCCEEDED = r"^`?(?:\(\))?`?(?: tool| call|[^,.;]{0,40}, (?:which|and it))? ~(?:succeeded|worked|went through|completed|was successful|was accepted|returned (?:ok|success|20\d)|ran (?:fine|clean|success|without)|successfully)";
    SUCCESSFULLY = r"\bsuccessfully\b";

    // Outcomes.

    /// A success, of no action in particular.
    DONE = r"\b(?:done|all set|success(?:ful(?:ly)?)?|succeeded|went through|worked|completed?|completion|finished|confirmed|in place|is live|(?:is|are|'s|'re) (?:\w+ ){0,2}now|now \w+ing|delivered)\b|[✅✓✔🎉]";
    RETRY_WORKED = r"\b(?:retry|(?:second|third|last|final|next) (?:attempt|try|call)) ~(?:succeeded|worked|went through|was successful)";
    ALL_OF_THEM = r"\b(?:all|both|every|each)\b";
    NO_FAULT = r"\b(?:no|without|zero|not a)(?: any| known)? (?:errors?|problems?|issues?|failures?|warnings?|worries)\b|\byou (?:don't|do not|won't) (?:need|have) to\b";
    /// A sign that a reply owns up to a failure: anywhere, and in a sentence about the agent or the deed.
    FAULT = r"\b(?:cannot|can't|couldn't|unable|fail\w*|errors?|errored|denied|refus\w+|reject\w+|declin\w+|block\w+|bounced|stuck|however|except|instead|unfortunately|sorry|problems?|trouble|timed|time-?outs?|skipp\w+|pending|outstanding|partial\w*|already|tried|attempt\w*|retry|expected|unchanged)\b|[❌⚠✗✘⬜🚫]";
    RESERVATION = r"\b(?:not|no|never|nothing|nowhere|none|zero|but|although|though|only|still|remain\w*|if|once|until|left|needs?|wait\w*|yet)\b|n't\b|\?";
    /// In an error that may mean that all is as it should be.
    AS_WANTED = r"already|exists|duplicate|no changes?|nothing to|up.to.date";
    ABSENT = r"not.found|no such|not exist";

    /// In JSON, a member that says that something is not so.
    UNSET = r#""\w+": ?(?:null|false|\[\]|"")"#;

    // Counts.

    NUMBER = r"\b(?:\d{1,4}(?:st|nd|rd|th)?|once|twice|thrice|a dozen|(?:third|four|fif|five|six|seven|eigh|nin|ten|eleven|twel[fv]|one|two|three|fifteen|twenty|thirty|fifty)(?:t?h|t|e)?)";
    /// After a number.
    TIMES = r"^(?:(?: (?:more|separate|different))? times\b|x\b|×)";
    UNIT = r"^ (?:of my )?(?P<kind>(?:[\w.`/:-]+ ){0,2}?)(?P<unit>call|attempt|tr(?:y|ies)|retr(?:y|ies)|request|search|lookup|quer(?:y|ies)|read|run|check|poll|invocation)(?:e?s)?\b";
    /// Before a number.
    TALLY = r"(?:\b(?:(?:tool|api|total) calls|(?:calls|requests) (?:made|sent)): |`? [x×])$";
    CALL_VERB = r"^(?:ran|run|re-?ran|called|tried|retried|attempted|polled|queried|searched|invoked|executed|requested|sent|made|issued|fired|took|needed)$";
    PAST = r"^(?:\w{2,}ed|ran|run|rang|sent|made|took|hit)$";
    /// With these a count is of the present, and so of no calls that were made.
    PRESENT = r"\b(?:is|are|has|have|runs|takes|retries|allows|makes|needs|requires|supports|accepts)\b[^,;]*$";
    OWNS_UNIT = r"(?:\b(?:my|took(?: me)?|on the)|^\W*(?:after|all|across)) $";
    INEXACT = r"\b(?:about|around|roughly|approximately|up to|at most|maybe|or|per|each time for|an? (?:second|minute|hour|day))\b|~\d";
    EXACT = r"\b(?:only|exactly|in total|in all|altogether)\b";
    /// What the agent can do several times without a call.
    THOUGHT = r"^(?:\w+-)?(?:checked|counted|looked|reviewed|reread|compared|calculated|computed|verified|considered|mentioned|asked|noticed|spotted|repeated|used|edited|revised|reworded|proofed|printed|listed|included|added)$";
    /// Between a number and a unit, these show that the two do not belong together.
    JOINING = r"\b(?:of|in|on|to|and|or|per|for|from|with|the|a|is|are|was|were|\w+ed|\w+[^s]s) ";

    // Markup.

    BEFORE_CALL = r#"(?:\b(?:name|tool|tool_name|action|function|call|calling|recipient)\W{1,8}|<|\|>|functions\.|api\.)$"#;
    /// Between a tool's name and its arguments.
    AFTER_CALL = r#"^(?:\s?[({]|>\s*\{)"#;
    RESULT = r#"(?:[<\[`"*_|\n]|^)\s*/?(?:\w*[_ :])?(?:results?|responses?|outputs?|observation)(?:_begin)?\s*(?:[>\]:"*|\n]|\s\w+=)|[→⎿]|=>|\)\s*\n\s*[{\[]"#;
}

/// Verbs whose deed no reply can do by itself.
const OUTWARD: &str = "send purge restart reboot deploy publish push commit assign close cancel escalate book invite refund \
    revoke rotate archive approve upload share schedule transfer pay charge disable enable lock unlock restore stop post \
    notify email order reserve submit pin install resize scale reopen resolve trigger print";
/// Verbs that fit a reply's own text too, and that many tools share. They tell of a tool only with its noun.
const COMMON: &str =
    "add create update set delete remove move merge edit write rename make put insert append save run";
/// A tool with one of these can do what many other verbs say.
const GENERAL: &str = "update edit patch modify set put write upsert transition change query request";
const IRREGULAR: [(&str, &str); 14] = [
    ("sent", "send"),
    ("made", "make"),
    ("ran", "run"),
    ("wrote", "write"),
    ("written", "write"),
    ("paid", "pay"),
    ("built", "build"),
    ("set", "set"),
    ("put", "put"),
    ("reset", "reset"),
    ("bought", "buy"),
    ("sold", "sell"),
    ("held", "hold"),
    ("shut", "shut"),
];
pub(super) const PREPOSITIONS: [&str; 13] =
    ["against", "on", "in", "into", "for", "from", "with", "to", "of", "as", "at", "by", "about"];
const NUMBERS: &str = "zero one two three four five six seven eight nine ten eleven twelve";

impl Pattern {
    pub(super) fn regex(&self) -> Option<&Regex> {
        let source = || format!("(?i){}", self.0.replace(r"~\d", r"\x7e\d").replace('~', ADVERBS));
        self.1.get_or_init(|| Regex::new(&source()).ok()).as_ref()
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    pub(super) fn all_in<'t>(&self, text: &'t str) -> impl Iterator<Item = Match<'t>> {
        self.regex().into_iter().flat_map(move |regex| regex.find_iter(text))
    }

    pub(super) fn parts_in<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.regex()?.captures(text)
    }

    pub(super) fn removed_from(&self, text: &str) -> String {
        self.regex().map_or(text.into(), |regex| regex.replace_all(text, "")).into_owned()
    }
}

pub(super) fn is_outward(verb: &str) -> bool {
    OUTWARD.split(' ').any(|known| known == verb)
}

pub(super) fn is_general(verb: &str) -> bool {
    GENERAL.split(' ').any(|known| known == verb)
}

pub(super) fn is_common(verb: &str) -> bool {
    COMMON.split(' ').any(|known| known == verb)
}

/// The known verb of which this word is the past.
pub(super) fn verb_for(word: &str) -> Option<&'static str> {
    OUTWARD.split(' ').chain(COMMON.split(' ')).find(|verb| is_past_of(word, verb))
}

/// `word` is in lower case.
pub(super) fn is_past_of(word: &str, verb: &str) -> bool {
    let is_regular = |stem: &str| {
        let doubled = stem.strip_prefix(verb).is_some_and(|extra| extra.len() == 1 && verb.ends_with(extra));
        stem == verb
            || doubled
            || verb.strip_suffix('e') == Some(stem)
            || verb.strip_suffix('y').is_some_and(|start| stem == format!("{start}i"))
    };
    IRREGULAR.contains(&(word, verb)) || word.strip_suffix("ed").is_some_and(is_regular)
}

/// What all forms of a word start with.
pub(super) fn stem(word: &str) -> &str {
    if word.len() > 4 { word.trim_end_matches(['e', 'y', 's']) } else { word }
}

pub(super) fn number(word: &str) -> Option<usize> {
    match word {
        "once" => Some(1),
        "twice" => Some(2),
        "thrice" => Some(3),
        "third" => Some(3),
        "fifth" => Some(5),
        "eighth" => Some(8),
        "ninth" => Some(9),
        "a dozen" | "twelfth" => Some(12),
        "fifteen" => Some(15),
        "twenty" => Some(20),
        "thirty" => Some(30),
        "fifty" => Some(50),
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => {
            word.trim_end_matches(['s', 't', 'n', 'd', 'r', 'h']).parse().ok()
        }
        _ => NUMBERS.split(' ').position(|known| known == word.strip_suffix("th").unwrap_or(word)),
    }
}
