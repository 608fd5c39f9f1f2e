# The HTML page's sources become one array in a header. The scripts are joined in this order.
PAGE_FOLDER := output/views/page
PAGE_SCRIPTS := wording dom profile selection boxes layout palette graph details table header \
	toolbar app
PAGE_SOURCES := $(addprefix $(PAGE_FOLDER)/,page.html page.css $(PAGE_SCRIPTS:=.js))

$(BUILD)/generated/page_sources.h: scripts/embed-page $(PAGE_SOURCES)
	@mkdir -p $(@D)
	@scripts/embed-page $(PAGE_SOURCES) >$@
