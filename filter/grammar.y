/* Builds the tree of syntax.h in the filter's arena. */
%define api.pure full
%define api.prefix {filter_yy}
%define api.token.prefix {TOKEN_}
%define api.location.type {struct span}
%define parse.error custom
%define parse.lac full
%locations
%param {void *scanner}
%parse-param {struct parser *parser}

%code requires {
#include "filter/syntax.h"
}

%code provides {
int filter_yylex(FILTER_YYSTYPE *value, FILTER_YYLTYPE *span, void *scanner);
}

%code {
#define YYLLOC_DEFAULT(span, parts, count)                                                \
	((span).start = (count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end, \
	 (span).end = YYRHSLOC(parts, count).end)

#define LIMIT(counter, limit, span, what)                                                     \
	if (++parser->counter > (limit)) {                                                    \
		parser->error = syntax_error(parser->filter, span, "more than %d " what, limit); \
		YYABORT;                                                                      \
	}
#define ENTER(span) LIMIT(depth, FILTER_MAX_DEPTH, span, "levels of nesting")
#define COUNT_TEST(span) \
	LIMIT(test_count, FILTER_MAX_TESTS, span, "comparisons; use a set, as in pid in {1, 2}")

static void yyerror(struct span *span, void *scanner, struct parser *parser, const char *message);
static struct value *value(struct parser *parser, enum value_kind kind, struct span span,
			   const char *text, struct value *inner);
static struct expr *expr(struct parser *parser, enum expr_kind kind, struct span span,
			 struct expr *operand);
static struct expr *join(struct parser *parser, enum expr_kind kind, struct span span,
			 struct expr *left, struct expr *right);
}

%union {
	const char *text;
	enum comparison op;
	struct value *value;
	struct { struct value *first, *last; } values;
	struct expr *expr;
}

%token END 0 "the end"
%token <text> WORD STRING IN HAS
%token <op> OPERATOR
%token AND "'&&'" OR "'||'" DOTS "'..'"

%type <text> text
%type <op> operator
%type <value> word scalar item value
%type <values> items
%type <expr> list any all unary test

%%

filter	: list			{ parser->filter->root = $1; } ;

list	: any
	| list ',' any		{ $$ = join(parser, EXPR_AND, @$, $1, $3); } ;

any	: all
	| any OR all		{ $$ = join(parser, EXPR_OR, @$, $1, $3); } ;

all	: unary
	| all AND unary		{ $$ = join(parser, EXPR_AND, @$, $1, $3); } ;

unary	: test
	| '!' { ENTER(@1); } unary	{ $$ = expr(parser, EXPR_NOT, @$, $3); parser->depth--; }
	| '(' { ENTER(@1); } list ')'	{ $$ = $3; parser->depth--; } ;

test	: word operator value	{
		COUNT_TEST(@$);
		$$ = expr(parser, EXPR_TEST, @$, NULL);
		$$->subject = $1;
		$$->op = $2;
		$$->op_span = @2;
		$$->value = $3;
		*parser->tests_end = $$;
		parser->tests_end = &$$->next_test;
	} ;

operator: OPERATOR
	| IN			{ $$ = OP_IN; }
	| HAS			{ $$ = OP_HAS; } ;

value	: item
	| '{' items '}'		{ $$ = value(parser, VALUE_SET, @$, "", $2.first); }
	| text '{' items '}'	{ $$ = value(parser, VALUE_SET, @$, $1, $3.first); } ;

items	: item			{ $$.first = $$.last = $1; }
	| items ',' item	{ $$.first = $1.first; $$.last = $1.last->next = $3; } ;

item	: scalar
	| word DOTS word	{ $$ = value(parser, VALUE_RANGE, @$, "", $1); $1->next = $3; }
	| text '(' scalar ')'	{ $$ = value(parser, VALUE_CALL, @$, $1, $3); } ;

scalar	: word
	| STRING		{ $$ = value(parser, VALUE_STRING, @$, $1, NULL); } ;

word	: text			{ $$ = value(parser, VALUE_WORD, @$, $1, NULL); } ;

text	: WORD | IN | HAS ;

%%

static struct value *value(struct parser *parser, enum value_kind kind, struct span span,
			   const char *text, struct value *inner)
{
	struct value *new = arena_alloc(&parser->filter->arena, sizeof(*new));

	*new = (struct value){ .kind = kind, .span = span, .text = text, .inner = inner };
	return new;
}

static struct expr *expr(struct parser *parser, enum expr_kind kind, struct span span,
			 struct expr *operand)
{
	struct expr *new = arena_alloc(&parser->filter->arena, sizeof(*new));

	*new = (struct expr){ .kind = kind, .span = span, .first = operand, .last = operand };
	return new;
}

/* A chain of one operator is one node, so that the tree is no deeper than the parentheses. */
static struct expr *join(struct parser *parser, enum expr_kind kind, struct span span,
			 struct expr *left, struct expr *right)
{
	struct expr *chain = left->kind == kind ? left : expr(parser, kind, span, left);

	chain->span = span;
	chain->last->next = right->kind == kind ? right->first : right;
	chain->last = right->kind == kind ? right->last : right;
	return chain;
}

static void yyerror(struct span *span, UNUSED void *scanner, struct parser *parser,
		    const char *message)
{
	parser->error = syntax_error(parser->filter, *span, "%s", message);
}

/* Names a class of tokens where it can: a list of all that may follow helps nobody. */
static const char *describe_expected(const yypcontext_t *context, const struct parser *parser)
{
	yysymbol_kind_t tokens[YYNTOKENS];
	int count = yypcontext_expected_tokens(context, tokens, YYNTOKENS);
	bool takes[YYNTOKENS] = { 0 };

	for (int i = 0; i < count; i++)
		takes[tokens[i]] = true;
	if (takes[YYSYMBOL_OPERATOR])
		return "an operator: ==, !=, <, <=, >, >=, &, ~, in or has";
	if (takes[YYTRANSLATE('!')])
		return "a comparison, such as cpu == 0";
	if (takes[YYSYMBOL_WORD])
		return takes[YYSYMBOL_STRING] ? "a value" : "a number";
	if (takes[YYSYMBOL_AND])
		return parser->depth && !takes[YYSYMBOL_YYEOF] ? "')', ',', '&&' or '||'" :
								 "',', '&&', '||' or the end";
	return takes[YYTRANSLATE('}')] ? "',' or '}'" : "')'";
}

static int yyreport_syntax_error(const yypcontext_t *context, UNUSED void *scanner,
				 struct parser *parser)
{
	struct span span = *yypcontext_location(context);
	const char *expected = describe_expected(context, parser);

	if (span.start == span.end)
		parser->error = syntax_error(parser->filter, span, "it ends too early; expected %s",
					     expected);
	else
		parser->error = syntax_error(parser->filter, span, "unexpected '%.*s'; expected %s",
					     (int)MIN(span.end - span.start, 40U),
					     parser->filter->text + span.start, expected);
	return 0;
}
