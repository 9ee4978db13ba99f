//! One end of an HTTP connection, with no library between the test and the bytes.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;

use super::MAX_WAIT;

pub(crate) trait Socket: Read + Write + Send {}

impl<S: Read + Write + Send> Socket for S {}

pub(crate) struct Peer(BufReader<Box<dyn Socket>>);

#[derive(Debug)]
pub(crate) struct Message {
    pub(crate) head: String,
    pub(crate) body: Vec<u8>,
}

impl From<TcpStream> for Peer {
    fn from(socket: TcpStream) -> Self {
        socket.set_read_timeout(Some(MAX_WAIT)).unwrap();
        socket.set_write_timeout(Some(MAX_WAIT)).unwrap();
        socket.set_nodelay(true).unwrap();
        Self::over(socket)
    }
}

impl Peer {
    pub(crate) fn over(socket: impl Socket + 'static) -> Self {
        Self(BufReader::new(Box::new(socket)))
    }

    pub(crate) fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.0.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    /// `head` is a method and a target, and then a header on each line.
    pub(crate) fn request(&mut self, head: &str, body: impl AsRef<[u8]>) {
        let (start, headers) = head.split_once('\n').unwrap_or((head, ""));
        let host = if headers.contains("Host:") { "" } else { "Host: localhost\n" };
        self.message(&format!("{start} HTTP/1.1\n{host}{headers}"), body.as_ref());
    }

    /// `head` is a status, and then a header on each line. The connection is not used again.
    pub(crate) fn respond(&mut self, head: &str, body: impl AsRef<[u8]>) {
        self.message(&format!("HTTP/1.1 {head}\nConnection: close"), body.as_ref());
    }

    pub(crate) fn start_events(&mut self) {
        self.respond("200 OK\nContent-Type: text/event-stream\nTransfer-Encoding: chunked", "");
    }

    /// An empty chunk ends the body.
    pub(crate) fn send_chunk(&mut self, chunk: impl AsRef<[u8]>) {
        let chunk = chunk.as_ref();
        self.send([format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }

    pub(crate) fn read_head(&mut self) -> Message {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(self.0.read_line(&mut head).unwrap(), 0, "the connection closed after {head:?}");
        }
        Message { head, body: Vec::new() }
    }

    pub(crate) fn read(&mut self) -> Message {
        let mut message = self.read_head();
        message.body = match message.header("content-length") {
            Some(length) => self.read_exactly(length.parse().unwrap()),
            None if message.header("transfer-encoding").is_some() => self.read_chunks(),
            None => Vec::new(),
        };
        message
    }

    pub(crate) fn read_exactly(&mut self, length: usize) -> Vec<u8> {
        let mut bytes = vec![0; length];
        self.0.read_exact(&mut bytes).unwrap();
        bytes
    }

    /// Empty at the body's end.
    pub(crate) fn read_chunk(&mut self) -> Vec<u8> {
        let mut size = String::new();
        self.0.read_line(&mut size).unwrap();
        let size = usize::from_str_radix(size.trim(), 16).unwrap();
        self.read_exactly(size + 2)[..size].to_vec()
    }

    pub(crate) fn read_chunks(&mut self) -> Vec<u8> {
        std::iter::from_fn(|| Some(self.read_chunk()).filter(|chunk| !chunk.is_empty())).flatten().collect()
    }

    pub(crate) fn read_event(&mut self) -> String {
        String::from_utf8(self.read_chunk()).unwrap()
    }

    /// All that comes until the other end closes.
    pub(crate) fn read_to_close(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        if let Err(error) = self.0.read_to_end(&mut rest) {
            assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
        }
        rest
    }

    fn message(&mut self, head: &str, body: &[u8]) {
        let is_framed = head.contains("Transfer-Encoding") || head.contains("Content-Length");
        let length = if is_framed { String::new() } else { format!("\nContent-Length: {}", body.len()) };
        self.send(
            [format!("{}{length}\n\n", head.trim_end()).replace('\n', "\r\n").as_bytes(), body].concat(),
        );
    }
}

impl Message {
    pub(crate) fn start(&self) -> &str {
        self.head.lines().next().unwrap().trim_end_matches(" HTTP/1.1")
    }

    pub(crate) fn status(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|_| panic!("not JSON: {}{}", self.head, self.text()))
    }
}

pub(crate) fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}
