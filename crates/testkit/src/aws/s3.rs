use std::{
    collections::{BTreeSet, HashMap},
    hash::{DefaultHasher, Hash, Hasher},
    io,
    time::Duration,
};

use axum::{
    body::Body,
    http::{Method, StatusCode, request::Parts},
    response::{IntoResponse, Response},
};
use futures::{StreamExt, stream};

use super::{
    Call, Fault, State,
    server::{Refusal, header},
};

const KEYS_PER_PAGE: usize = 3;

pub fn operation(request: &Parts) -> &'static str {
    match request.method {
        Method::GET if parameters(request).contains_key("list-type") => "ListObjectsV2",
        Method::GET => "GetObject",
        Method::PUT => "PutObject",
        Method::POST => "DeleteObjects",
        Method::DELETE => "DeleteObject",
        _ => panic!("no role allows {} on S3", request.method),
    }
}

pub fn answer(
    state: &mut State,
    call: &Call,
    request: &Parts,
    body: &[u8],
    fault: Option<Fault>,
) -> Result<Response, Refusal> {
    if let Some(home) = state.bucket_region
        && !header(request, "authorization").unwrap().contains(home)
    {
        let error = "<Error><Code>PermanentRedirect</Code></Error>";
        let headers = [("x-amz-bucket-region", home)];
        return Ok((StatusCode::MOVED_PERMANENTLY, headers, error).into_response());
    }
    let key = call.path.splitn(3, '/').nth(2).unwrap_or_default();
    Ok(match call.operation.as_str() {
        "ListObjectsV2" => list(state, &parameters(request)).into_response(),
        "GetObject" => get(state.objects.get(key).ok_or((404, "NoSuchKey"))?, request, fault)?,
        "PutObject" => {
            let is_chunked = header(request, "content-encoding") == Some("aws-chunked");
            state.objects.insert(key.into(), if is_chunked { unchunk(body) } else { body.into() });
            StatusCode::OK.into_response()
        }
        "DeleteObjects" => {
            delete_many(state, str::from_utf8(body).unwrap(), fault)?.into_response()
        }
        _ => {
            state.objects.remove(key);
            StatusCode::NO_CONTENT.into_response()
        }
    })
}

fn parameters(request: &Parts) -> HashMap<String, String> {
    let query = request.uri.query().unwrap_or_default();
    form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

fn etag(content: &[u8]) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("\"{:x}\"", hasher.finish())
}

fn list(state: &State, parameters: &HashMap<String, String>) -> String {
    let prefix = parameters.get("prefix").map_or("", String::as_str);
    let entries = state.objects.keys().filter_map(|key| {
        let rest = key.strip_prefix(prefix)?;
        let folder_end = parameters.get("delimiter").and_then(|delimiter| rest.find(delimiter));
        Some(folder_end.map_or(key.as_str(), |end| &key[..=prefix.len() + end]))
    });
    let after = parameters.get("continuation-token").or(parameters.get("start-after"));
    let after = after.map(String::as_str);
    let entries: BTreeSet<_> = entries.filter(|&entry| Some(entry) > after).collect();

    let is_truncated = entries.len() > KEYS_PER_PAGE;
    let mut xml = format!("<ListBucketResult><IsTruncated>{is_truncated}</IsTruncated>");
    for (position, &entry) in (1..=KEYS_PER_PAGE).zip(&entries) {
        xml += &match state.objects.get(entry) {
            None => format!("<CommonPrefixes><Prefix>{entry}</Prefix></CommonPrefixes>"),
            Some(content) => format!(
                "<Contents><Key>{entry}</Key><ETag>{}</ETag><Size>{}</Size></Contents>",
                etag(content),
                content.len()
            ),
        };
        if is_truncated && position == KEYS_PER_PAGE {
            xml += &format!("<NextContinuationToken>{entry}</NextContinuationToken>");
        }
    }
    xml + "</ListBucketResult>"
}

fn get(content: &[u8], request: &Parts, fault: Option<Fault>) -> Result<Response, Refusal> {
    if header(request, "if-match").is_some_and(|expected| expected != etag(content)) {
        return Err((412, "PreconditionFailed"));
    }
    let (status, content) = match header(request, "range") {
        None => (StatusCode::OK, content),
        Some(range) => {
            let (first, last) = range.strip_prefix("bytes=").unwrap().split_once('-').unwrap();
            let end = content.len().min(last.parse::<usize>().unwrap() + 1);
            let part = content.get(first.parse().unwrap()..end).filter(|part| !part.is_empty());
            (StatusCode::PARTIAL_CONTENT, part.ok_or((416, "InvalidRange"))?)
        }
    };
    let body = match fault {
        Some(Fault::BrokenBody) => broken(content),
        _ => content.to_vec().into(),
    };
    Ok((status, [("content-length", content.len())], body).into_response())
}

fn broken(content: &[u8]) -> Body {
    let half = stream::iter([Ok(content[..content.len() / 2].to_vec())]);
    Body::from_stream(half.chain(stream::once(async {
        // The headers must get out first, or the SDK itself would retry.
        tokio::time::sleep(Duration::from_millis(50)).await;
        Err(io::Error::from(io::ErrorKind::ConnectionReset))
    })))
}

fn delete_many(state: &mut State, xml: &str, fault: Option<Fault>) -> Result<String, Refusal> {
    let keys: Vec<_> = xml.split("<Key>").filter_map(|rest| rest.split_once("</Key>")).collect();
    if !(1..=1000).contains(&keys.len()) {
        return Err((400, "MalformedXML"));
    }
    let mut errors = String::new();
    for (position, (key, _)) in keys.into_iter().enumerate() {
        if matches!(fault, Some(Fault::Partial(processed)) if position >= processed) {
            errors += &format!("<Error><Key>{key}</Key><Code>AccessDenied</Code></Error>");
        } else {
            state.objects.remove(key);
        }
    }
    Ok(format!("<DeleteResult>{errors}</DeleteResult>"))
}

/// Undoes `aws-chunked`: a size in hexadecimal on a line, then that many bytes, until a size of 0.
fn unchunk(mut body: &[u8]) -> Vec<u8> {
    let mut content = Vec::new();
    loop {
        let (line, rest) = body.split_at(body.iter().position(|&byte| byte == b'\n').unwrap() + 1);
        let size = str::from_utf8(line).unwrap().split([';', '\r']).next().unwrap();
        match usize::from_str_radix(size, 16).unwrap() {
            0 => return content,
            size => {
                content.extend_from_slice(&rest[..size]);
                body = &rest[size + 2..];
            }
        }
    }
}
