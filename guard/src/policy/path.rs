//! Patterns for paths, and for the names of resources.

use onrecord_wire::json::quote;

use crate::action::{Unclear, brief};

#[derive(Clone, Debug)]
pub(crate) struct PathPattern(Vec<Segment>);

#[derive(Clone, Debug)]
enum Segment {
    Literal(String),
    /// `{name}`, or `*` with an empty name, and the text around it.
    One {
        before: String,
        name: String,
        after: String,
    },
    /// `{name...}` for one segment or more, or `**` with an empty name for any number.
    Many(String),
}

impl Segment {
    fn parse(text: &str) -> Result<Self, String> {
        let is_plain = |text: &str| !text.contains(['{', '}', '*', '?']);
        let named = text.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)));
        match named.or_else(|| text.split_once('*').map(|(before, after)| (before, ("", after)))) {
            None if is_plain(text) => Ok(Self::Literal(text.to_owned())),
            Some(("", ("", "*"))) => Ok(Self::Many(String::new())),
            Some(("", (name, ""))) if name.ends_with("...") => {
                Ok(Self::Many(name.trim_end_matches('.').to_owned()))
            }
            Some((before, (name, after)))
                if [before, name, after].into_iter().all(is_plain) && !name.ends_with("...") =>
            {
                Ok(Self::One { before: before.to_owned(), name: name.to_owned(), after: after.to_owned() })
            }
            _ => Err(format!("`{text}` must be a word, ** or {{name...}}, or have one * or {{name}} in it")),
        }
    }

    /// What it takes of a segment, whatever the case of the text around that.
    fn take<'a>(&self, found: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(word) => word.eq_ignore_ascii_case(found).then_some(""),
            Self::One { before, after, .. } => {
                let (start, rest) = found.split_at_checked(before.len())?;
                let (taken, end) = rest.split_at_checked(rest.len().checked_sub(after.len())?)?;
                (start.eq_ignore_ascii_case(before) && end.eq_ignore_ascii_case(after) && !taken.is_empty())
                    .then_some(taken)
            }
            Self::Many(_) => None,
        }
    }
}

impl PathPattern {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let segments: Vec<_> =
            text.split('/').filter(|part| !part.is_empty()).map(Segment::parse).collect::<Result<_, _>>()?;
        let counted = match segments.split_last() {
            Some((Segment::Many(name), before)) if name.is_empty() => before,
            _ => &segments,
        };
        if counted.iter().filter(|segment| matches!(segment, Segment::Many(_))).count() > 1 {
            return Err("a path may have one `**` or `{name...}`, and another `**` at its end".into());
        }
        Ok(Self(segments))
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|segment| match segment {
            Segment::One { name, .. } | Segment::Many(name) if !name.is_empty() => Some(&**name),
            _ => None,
        })
    }

    /// The text of a JSON object, if it matches. With `ends_in_slash`, a last `{name...}` gets that slash.
    pub(crate) fn captures(
        &self,
        segments: &[String],
        ends_in_slash: bool,
    ) -> Result<Option<String>, Unclear> {
        let Some(lengths) = lengths(&self.0, segments) else { return Ok(None) };
        let (mut members, mut rest) = (Vec::new(), segments);
        for (at, (pattern, length)) in self.0.iter().zip(lengths).enumerate() {
            let found;
            (found, rest) = rest.split_at(length);
            let (name, value) = match (pattern, found) {
                (Segment::Many(name), _) if name.is_empty() => continue,
                (Segment::Many(name), _) => {
                    (name, found.join("/") + if ends_in_slash && at + 1 == self.0.len() { "/" } else { "" })
                }
                // Some servers ignore the case of a path, so passing over this rule might let a later one allow too much.
                (Segment::Literal(word), [found]) if word != found => return Err(misspelled(found, word)),
                (Segment::One { before, name, after }, [found]) => {
                    let taken = pattern.take(found).unwrap_or_default();
                    if !found.starts_with(before) || !found.ends_with(after) {
                        return Err(misspelled(found, &format!("{before}{taken}{after}")));
                    }
                    (name, taken.to_owned())
                }
                _ => continue,
            };
            members.extend((!name.is_empty()).then(|| format!("{}:{}", quote(name), quote(&value))));
        }
        Ok(Some(format!("{{{}}}", members.join(","))))
    }
}

/// How many segments each part of the pattern takes. One that takes many takes as few as it can.
fn lengths(pattern: &[Segment], segments: &[String]) -> Option<Vec<usize>> {
    let fixed = pattern.iter().take_while(|part| !matches!(part, Segment::Many(_))).count();
    let (start, rest) = segments.split_at_checked(fixed)?;
    if !pattern.iter().zip(start).all(|(part, found)| part.take(found).is_some()) {
        return None;
    }
    let others = match &pattern[fixed..] {
        [Segment::Many(name), after @ ..] => {
            let fewest = if after.is_empty() { rest.len() } else { 0 }.max(usize::from(!name.is_empty()));
            (fewest..=rest.len())
                .find_map(|length| Some([vec![length], lengths(after, &rest[length..])?].concat()))?
        }
        _ if rest.is_empty() => Vec::new(),
        _ => return None,
    };
    Some([vec![1; fixed], others].concat())
}

pub(super) fn misspelled(found: &str, known: &str) -> Unclear {
    Unclear(format!("a server may take `{}` for `{known}`", brief(found)))
}
