dist_man_MANS = doc/memwatch.1

# A new page needs no line here.
pages = $(wildcard $(srcdir)/doc/*.md $(srcdir)/doc/ARCHITECTURE)
doc_DATA = $(pages)

dist-hook:
	cp -p $(pages) $(distdir)/doc
