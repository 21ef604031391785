/* Embeds the files that pages and pictures are made of; markup.h declares them. */
.macro text_file name, path
	.globl \name
	.type \name, %object
\name:
	.incbin "\path"
	.byte 0
	.size \name, . - \name
.endm

	.section .rodata
	text_file mw_picture_css, "report/formats/picture.css"
	text_file mw_page_html, "report/formats/page.html"
	text_file mw_page_css, "report/formats/page.css"
	text_file mw_page_js, "report/formats/page.js"

	.section .note.GNU-stack, "", %progbits
