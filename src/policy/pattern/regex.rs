//! Users' regular expressions. As in JavaScript, `\d`, `\w` and `\b` are ASCII and `.` stops at every line end.

use regex_syntax::ast::{self, Ast};
use regex_syntax::hir::{self, Hir, HirKind, Look};

use super::{Class, Expr};
use crate::problem::Problem;

/// Deep enough for any pattern written by hand, and shallow enough for recursion over it.
const MAX_NESTING: u32 = 64;

/// The texts in which `source` finds a match.
pub fn parse(source: &str) -> Result<Expr, Problem> {
    let invalid = |cause: String| {
        Problem::new(format!("invalid regular expression: {cause}"))
            .remedy("escape special characters with `\\`; backreferences and look-around are not available")
    };
    let mut parser = ast::parse::ParserBuilder::new().nest_limit(MAX_NESTING).build();
    let mut ast = parser.parse(source).map_err(|error| match error.kind() {
        ast::ErrorKind::NestLimitExceeded(_) => invalid(error.kind().to_string()).remedy("nest fewer groups"),
        cause => invalid(cause.to_string()),
    })?;
    restrict(&mut ast, &mut false);
    let hir = hir::translate::Translator::new().translate(source, &ast);
    let found = Expr::sequence([to_expr(&hir.map_err(|error| invalid(error.kind().to_string()))?)]);

    let mut pieces = found.pieces();
    let (mut before, mut after) = (Some(Expr::anything()), Some(Expr::anything()));
    if let Some(rest) = pieces.strip_prefix(&[Expr::Look(Look::Start.as_repr())]) {
        (before, pieces) = (None, rest);
    }
    if let Some(rest) = pieces.strip_suffix(&[Expr::Look(Look::End.as_repr())]) {
        (after, pieces) = (None, rest);
    }
    Ok(Expr::sequence(before.into_iter().chain(pieces.iter().cloned()).chain(after)))
}

/// Rewrites what the parser would read as Unicode. `dot_all` is the `s` flag at this point.
fn restrict(ast: &mut Ast, dot_all: &mut bool) {
    let state = |flags: &ast::Flags| flags.flag_state(ast::Flag::DotMatchesNewLine);
    let span = *ast.span();
    let literal = |c| ast::Literal { span, kind: ast::LiteralKind::Verbatim, c };
    let bracketed =
        |negated, item| Ast::class_bracketed(ast::ClassBracketed { span, negated, kind: ast::ClassSet::Item(item) });
    match ast {
        Ast::Flags(set) => *dot_all = state(&set.flags).unwrap_or(*dot_all),
        Ast::Dot(_) if !*dot_all => {
            let items = ['\n', '\r', '\u{2028}', '\u{2029}'].map(|c| ast::ClassSetItem::Literal(literal(c))).into();
            *ast = bracketed(true, ast::ClassSetItem::Union(ast::ClassSetUnion { span, items }));
        }
        Ast::ClassPerl(class) => *ast = bracketed(false, ascii(class)),
        Ast::ClassBracketed(class) => restrict_set(&mut class.kind),
        Ast::Assertion(assertion) => match assertion.kind {
            ast::AssertionKind::WordBoundaryStartAngle => *ast = Ast::literal(literal('<')),
            ast::AssertionKind::WordBoundaryEndAngle => *ast = Ast::literal(literal('>')),
            _ => {}
        },
        Ast::Repetition(repetition) => restrict(&mut repetition.ast, dot_all),
        Ast::Group(group) => {
            let mut inside = group.flags().and_then(state).unwrap_or(*dot_all);
            restrict(&mut group.ast, &mut inside);
        }
        Ast::Alternation(alternation) => alternation.asts.iter_mut().for_each(|ast| restrict(ast, dot_all)),
        Ast::Concat(concat) => concat.asts.iter_mut().for_each(|ast| restrict(ast, dot_all)),
        _ => {}
    }
}

fn restrict_set(set: &mut ast::ClassSet) {
    match set {
        ast::ClassSet::Item(item) => restrict_item(item),
        ast::ClassSet::BinaryOp(operation) => {
            restrict_set(&mut operation.lhs);
            restrict_set(&mut operation.rhs);
        }
    }
}

fn restrict_item(item: &mut ast::ClassSetItem) {
    match item {
        ast::ClassSetItem::Perl(class) => *item = ascii(class),
        ast::ClassSetItem::Bracketed(class) => restrict_set(&mut class.kind),
        ast::ClassSetItem::Union(union) => union.items.iter_mut().for_each(restrict_item),
        _ => {}
    }
}

fn ascii(class: &ast::ClassPerl) -> ast::ClassSetItem {
    let kind = match class.kind {
        ast::ClassPerlKind::Digit => ast::ClassAsciiKind::Digit,
        ast::ClassPerlKind::Word => ast::ClassAsciiKind::Word,
        ast::ClassPerlKind::Space => return ast::ClassSetItem::Perl(class.clone()),
    };
    ast::ClassSetItem::Ascii(ast::ClassAscii { span: class.span, kind, negated: class.negated })
}

fn to_expr(hir: &Hir) -> Expr {
    match hir.kind() {
        HirKind::Empty => Expr::text(""),
        HirKind::Literal(literal) => Expr::text(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(hir::Class::Unicode(class)) => Expr::One(class.into()),
        HirKind::Class(hir::Class::Bytes(class)) => {
            Expr::One(class.iter().map(|range| (range.start().into(), range.end().into())).collect::<Class>())
        }
        HirKind::Look(look) => Expr::Look(ascii_look(*look).as_repr()),
        HirKind::Repetition(repetition) => to_expr(&repetition.sub).repeated(repetition.min, repetition.max),
        HirKind::Capture(capture) => to_expr(&capture.sub),
        HirKind::Concat(parts) => Expr::sequence(parts.iter().map(to_expr)),
        HirKind::Alternation(choices) => Expr::either(choices.iter().map(to_expr)),
    }
}

fn ascii_look(look: Look) -> Look {
    match look {
        Look::WordUnicode => Look::WordAscii,
        Look::WordUnicodeNegate => Look::WordAsciiNegate,
        Look::WordStartUnicode => Look::WordStartAscii,
        Look::WordEndUnicode => Look::WordEndAscii,
        Look::WordStartHalfUnicode => Look::WordStartHalfAscii,
        Look::WordEndHalfUnicode => Look::WordEndHalfAscii,
        other => other,
    }
}
