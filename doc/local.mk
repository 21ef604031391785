
dist-hook:
	$(MKDIR_P) $(distdir)/doc
	cp -p $(guides) $(distdir)/doc
