//! However a stream is split into reads, the same messages come out, and no byte is lost.

use onrecord_wire::sse::{self, Event};
use onrecord_wire::{Frame, Json, LineFramer, text_of};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

fn stream_of(parts: &'static [&'static [u8]]) -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(select(parts), 0..60).prop_map(|parts| parts.concat())
}

fn split<'a>(stream: &'a [u8], cuts: &[Index]) -> Vec<&'a [u8]> {
    let mut ends: Vec<usize> =
        cuts.iter().map(|cut| cut.index(stream.len() + 1)).chain([0, stream.len()]).collect();
    ends.sort_unstable();
    ends.windows(2).map(|ends| &stream[ends[0]..ends[1]]).collect()
}

fn lines<'a>(reads: Vec<&'a [u8]>, limit: usize) -> Vec<Frame<'a>> {
    let mut framer = LineFramer::new(limit);
    let mut frames = Vec::new();
    for mut read in reads {
        frames.extend(std::iter::from_fn(|| framer.next(&mut read)));
    }
    frames.extend(framer.rest());
    frames
}

/// The stream put together again, and the events that a client would act on.
fn events(reads: Vec<&[u8]>) -> (Vec<u8>, Vec<String>) {
    let mut framer = sse::Framer::new(usize::MAX);
    let (mut bytes, mut events) = (Vec::new(), Vec::new());
    for mut read in reads {
        while let Some(Frame::Whole(piece)) = framer.next(&mut read) {
            bytes.extend_from_slice(&piece);
            let text = text_of(&piece);
            let event = Event::parse(&text);
            events.extend((event != Event::default()).then(|| format!("{event:?}")));
        }
    }
    if let Some(Frame::Whole(rest)) = framer.rest() {
        bytes.extend_from_slice(&rest);
    }
    (bytes, events)
}

fn any_json() -> impl Strategy<Value = serde_json::Value> {
    let leaf = prop_oneof![
        any::<Option<bool>>().prop_map(Into::into),
        any::<i64>().prop_map(Into::into),
        r#"[a-c"\\{}\[\],: \né😀]{0,6}"#.prop_map(Into::into)
    ];
    leaf.prop_recursive(4, 30, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Into::into),
            prop::collection::vec((r#"[a"\\:]{0,3}"#, inner), 0..4)
                .prop_map(|members| members.into_iter().collect()),
        ]
    })
}

fn rebuild(json: Json<'_>) -> Option<serde_json::Value> {
    if json.is_object() {
        json.members().map(|(key, value)| Some((key, rebuild(value)?))).collect()
    } else if json.is_array() {
        json.items().map(rebuild).collect()
    } else {
        json.string().map(Into::into).or_else(|| json.raw().parse().ok())
    }
}

const LINE_PARTS: &[&[u8]] =
    &[b"\n", b"\r\n", b"{", b"}", b"[", b"]", b"\"id\":1", b",", b"\"", b"\\", b"\xff", "é😀".as_bytes()];
const EVENT_PARTS: &[&[u8]] =
    &[b"\n", b"\r", b"\r\n", b"data: ", b"data", b"id: 1", b"event:e", b":", b"{}", "😀".as_bytes()];

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_split_gives_the_same_lines(stream in stream_of(LINE_PARTS), cuts: Vec<Index>, limit in 1_usize..80) {
        let frames = lines(split(&stream, &cuts), limit);
        prop_assert_eq!(&frames, &lines(vec![&stream], limit));
        let expected: Vec<&[u8]> = stream.split_inclusive(|byte| *byte == b'\n').collect();
        prop_assert_eq!(frames.len(), expected.len());
        for (frame, line) in frames.iter().zip(expected) {
            match frame {
                Frame::Whole(bytes) => prop_assert!(**bytes == *line && line.len() <= limit),
                Frame::Oversize(over) => prop_assert!(over.size == line.len() as u64 && line.len() > limit),
            }
        }
    }

    #[test]
    fn any_split_gives_the_same_events(stream in stream_of(EVENT_PARTS), cuts: Vec<Index>) {
        prop_assert_eq!(events(split(&stream, &cuts)), (stream.clone(), events(vec![&stream]).1));
    }

    #[test]
    fn the_borrowed_view_agrees_with_a_full_parse(value in any_json()) {
        let pretty = format!("{value:#}");
        let json = Json::parse(&pretty).unwrap();
        prop_assert_eq!(json.compact(), value.to_string());
        prop_assert_eq!(rebuild(json), Some(value));
    }

    #[test]
    fn an_oversize_message_keeps_its_id(params in any_json(), id: u32) {
        let line = format!("{{\"params\":{params},\"id\":{id}}}\n");
        let frames = lines(vec![line.as_bytes()], 1);
        let [Frame::Oversize(over)] = &frames[..] else { panic!("{frames:?}") };
        prop_assert_eq!(Json::parse(&over.outline).and_then(|json| json.get("id")).unwrap().raw(), id.to_string());
    }
}
