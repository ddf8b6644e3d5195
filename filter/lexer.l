%option reentrant bison-bridge bison-locations prefix="filter_yy" extra-type="struct parser *"
%option caseless 8bit never-interactive nodefault noinput nounput noyywrap warn

%{
#include "grammar.h"

#define YYSTYPE FILTER_YYSTYPE
#define YYLTYPE FILTER_YYLTYPE
#define YY_USER_ACTION                   \
	yylloc->start = yyextra->offset; \
	yylloc->end = yyextra->offset += yyleng;

#define TEXT(token, quotes)                                                      \
	(yylval->text = arena_strndup(&yyextra->filter->arena, yytext + (quotes), \
				      yyleng - 2 * (quotes)),                    \
	 token)
#define OPERATOR(comparison) (yylval->op = (comparison), TOKEN_OPERATOR)
%}

/* Whatever is not punctuation, so that paths and patterns need no quotes. */
letter	[^[:space:].,(){}&|!=<>~"']
unit	ns|us|ms|s|min|[kmgt](i?b)?

%%

[[:space:]]+	;

"=="		return OPERATOR(OP_EQ);
"!="		return OPERATOR(OP_NE);
">"		return OPERATOR(OP_GT);
">="		return OPERATOR(OP_GE);
"<"		return OPERATOR(OP_LT);
"<="		return OPERATOR(OP_LE);
"&"		return OPERATOR(OP_BITS);
"~"		return OPERATOR(OP_GLOB);
"&&"		return TOKEN_AND;
"||"		return TOKEN_OR;
".."		return TOKEN_DOTS;
[,(){}!]	return *yytext;

in		return TEXT(TOKEN_IN, 0);
has		return TEXT(TOKEN_HAS, 0);

\xe2\x80[\x98\x99\x9c\x9d](\.?{letter})*	{
	yyextra->error = syntax_error(yyextra->filter, *yylloc,
				      "this is a typographic quote; write \" instead");
	return TOKEN_FILTER_YYerror;
}

[0-9]+(\.[0-9]+)?[ ]+({unit})	|
(\.?{letter})+			return TEXT(TOKEN_WORD, 0);

\"[^"]*\"	|
'[^']*'		return TEXT(TOKEN_STRING, 1);

["']		{
	yyextra->error = syntax_error(yyextra->filter, *yylloc, "this quote is never closed");
	return TOKEN_FILTER_YYerror;
}

.		return TOKEN_FILTER_YYUNDEF;

<<EOF>>		{
	yylloc->start = yylloc->end = yyextra->offset;
	return TOKEN_END;
}

%%

struct error *syntax_parse(struct filter *filter)
{
	struct parser parser = { .filter = filter, .tests_end = &filter->tests };
	yyscan_t scanner;

	if (yylex_init_extra(&parser, &scanner))
		return error_errno("cannot read the filter");
	yy_scan_string(filter->text, scanner);
	filter_yyparse(scanner, &parser);
	yylex_destroy(scanner);
	return parser.error;
}
